// A throwaway certificate authority, and a certificate from it for 127.0.0.1.
'use strict';

const { generateKeyPairSync } = require('node:crypto');
const { md, pki } = require('node-forge');

function issue(name, extensions, authority) {
  const key = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ type: 'pkcs1', format: 'pem' });
  const privateKey = pki.privateKeyFromPem(key);
  const certificate = pki.createCertificate();
  certificate.publicKey = pki.setRsaPublicKey(privateKey.n, privateKey.e);
  certificate.serialNumber = '01';
  Object.assign(certificate.validity, { notBefore: new Date(Date.now() - 60_000), notAfter: new Date(Date.now() + 3_600_000) });
  certificate.setSubject([{ name: 'commonName', value: name }]);
  certificate.setIssuer([{ name: 'commonName', value: authority?.name ?? name }]);
  certificate.setExtensions(extensions);
  certificate.sign(authority?.privateKey ?? privateKey, md.sha256.create());
  return { name, privateKey, key, cert: pki.certificateToPem(certificate) };
}

function selfSigned() {
  const authority = issue('Test CA', [{ name: 'basicConstraints', cA: true }]);
  const { key, cert } = issue('server', [{ name: 'subjectAltName', altNames: [{ type: 7, ip: '127.0.0.1' }] }], authority);
  return { ca: authority.cert, key, cert };
}

module.exports = { selfSigned };

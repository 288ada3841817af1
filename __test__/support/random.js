'use strict';

const { createHash } = require('node:crypto');

/** Numbers from 0 to 1 that depend only on the seed. */
function seeded(seed) {
  let drawn = 0;
  return () => createHash('sha256').update(`${seed} ${drawn++}`).digest().readUInt32BE() / 2 ** 32;
}

module.exports = { seeded };

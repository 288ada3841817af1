// npm runs this after an install in a checkout, and when it installs from a git URL. Only the second needs a build.
'use strict';

const { relative } = require('node:path');
const { build, root } = require('./build.js');

// npm sets the first variable only inside a clone that it made itself.
const isOwnCheckout = !('_PACOTE_NO_PREPARE_' in process.env) && !relative(root, process.env.INIT_CWD ?? root).startsWith('..');
if (!isOwnCheckout) build('release');

// npm runs this after an install in a checkout, and when it installs from a git URL. Only the second needs a build.
'use strict';

const { relative } = require('node:path');
const { build, root } = require('./build.js');

const isOwnCheckout = !process.env._PACOTE_NO_PREPARE_ && !relative(root, process.env.INIT_CWD ?? root).startsWith('..');
if (!isOwnCheckout) build('release');

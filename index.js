'use strict';

const addon = require('./addon.js').load();

exports.version = addon.version();
exports.run = addon.run;

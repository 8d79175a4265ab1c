#!/usr/bin/env node
// This file has no types and imports nothing of ours up front, so that any Node can run it as far as the check.

const needed = { major: 22, minor: 18 };
const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);

if (major < needed.major || (major === needed.major && minor < needed.minor)) {
  console.error(`detent: needs Node ${needed.major}.${needed.minor} or later, and this is ${process.versions.node}`);
  process.exitCode = 1;
} else {
  import("./program.ts").then(({ run }) => run(process.argv.slice(2)));
}

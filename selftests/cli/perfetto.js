// SPDX-License-Identifier: MIT
// Usage: node perfetto.js FOLDER <REQUESTS >REPLIES
// Stands in for the browser round the worker in which Perfetto's UI runs its trace processor.
const fs = require("fs");
const vm = require("vm");

process.chdir(process.argv[2]);

class XMLHttpRequest {
  open(method, path) {
    this.response = fs.readFileSync(path);
  }
  send() {}
}

const self = { location: { href: "" } };
const port = { postMessage: (bytes) => process.stdout.write(bytes) };
const browser = { self, XMLHttpRequest, WorkerGlobalScope: {}, process: undefined };

vm.compileFunction(fs.readFileSync("engine_bundle.js", "utf8"), Object.keys(browser))(
  ...Object.values(browser),
);
self.onmessage({ data: port });
setImmediate(() => port.onmessage({ data: fs.readFileSync(0) }));

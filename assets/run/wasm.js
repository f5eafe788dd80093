// Runs the driver that `check --run` links for WebAssembly. The module can only read and write the standard streams.
const fs = require("fs");
const [READ, WRITE, EXIT] = [63, 64, 93];
let memory;

function systemCall(number, first, second, third) {
  if (number === EXIT) process.exit(first);
  if (number === READ) return fs.readSync(0, new Uint8Array(memory.buffer, second, third));
  if (number === WRITE) return fs.writeSync(1, new Uint8Array(memory.buffer, second, third));
  return 0;
}

const compiled = new WebAssembly.Module(fs.readFileSync(process.argv[1]));
const instance = new WebAssembly.Instance(compiled, { dagscope: { system_call: systemCall } });
memory = instance.exports.memory;
try {
  instance.exports["dagscope.start"]();
} catch (error) {
  if (!(error instanceof WebAssembly.RuntimeError)) throw error;
  process.kill(process.pid, "SIGTRAP");
}

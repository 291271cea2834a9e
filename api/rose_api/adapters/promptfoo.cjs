// Lets promptfoo ask ROSE for verdicts. Written by `python -m rose_api.adapters.promptfoo`.
// It is a transform, since promptfoo counts what a transform throws as an error, and what an assertion throws as a fail.
const { spawn } = require("node:child_process");
const { createInterface } = require("node:readline");

let rose; // one process for all the tests. It ends when promptfoo does, which closes its input
let lastId = 0;

function start() {
  const python = process.env.PROMPTFOO_PYTHON || "python";
  // ROSE starts to look for rose.toml in this file's folder.
  const options = { cwd: __dirname, stdio: ["pipe", "pipe", "inherit"] };
  const command = /[\\/]/.test(python) ? require("node:path").resolve(python) : python;
  const child = spawn(command, ["-m", "rose_api.adapters.promptfoo", "--serve"], options);
  const waiting = new Map();
  const keepAlive = () => [child, child.stdin, child.stdout].forEach((each) => each[waiting.size ? "ref" : "unref"]());

  const ended = (why) => {
    if (rose === ask) rose = undefined;
    const error = `ROSE's process ended (${why}). Is ROSE installed for ${python}? PROMPTFOO_PYTHON names another.`;
    for (const settle of waiting.values()) settle({ error });
    waiting.clear();
  };
  child.on("error", (error) => ended(error.message));
  child.on("close", (code, signal) => ended(signal || `exit code ${code}`));
  child.stdin.on("error", () => {}); // "close" follows, and says why

  createInterface({ input: child.stdout }).on("line", (line) => {
    if (!line.startsWith('{"id":')) return; // a database's driver may print too
    const reply = JSON.parse(line);
    waiting.get(reply.id)(reply);
    waiting.delete(reply.id);
    keepAlive();
  });

  function ask(request) {
    return new Promise((settle) => {
      child.stdin.write(JSON.stringify({ id: ++lastId, ...request }) + "\n");
      waiting.set(lastId, settle);
      keepAlive();
    });
  }
  return ask;
}

module.exports = async (output, context) => {
  rose ??= start();
  const { result, error } = await rose({ output, vars: context.vars ?? {} });
  if (error) throw new Error(error);
  return result;
};

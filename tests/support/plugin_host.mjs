// Stands in for opencode or pi: loads a plugin, plays the recorded events on stdin, and prints what the plugin made of each.
import { readFileSync } from "node:fs";

const [host, path] = process.argv.slice(2);
const plugin = await import(`data:text/javascript,${encodeURIComponent(readFileSync(path, "utf8"))}`);
const outcomes = [];
const play = { opencode, pi }[host];

async function opencode(records) {
  const [start, ...others] = Object.values(plugin);
  if (others.length) throw new Error("opencode takes every export for a plugin");
  const hooks = await start({ directory: process.cwd() });
  for (const { hook, input, output } of records) {
    const threw = await hooks[hook]?.(input, output).then(() => undefined, (error) => error.message);
    outcomes.push({ output, threw });
  }
  await hooks.dispose();
}

async function pi(records) {
  const handlers = {};
  let sent;
  plugin.default({
    on: (name, handler) => (handlers[name] = handler),
    sendMessage: (message) => (sent = message),
    registerMcpServer() {},
  });
  for (const { event, ctx } of records) {
    const sessionManager = { getSessionId: () => ctx.sessionId, getLeafId: () => ctx.leafId };
    sent = undefined;
    outcomes.push({ output: await handlers[event.type]?.(event, { ...ctx, sessionManager }), sent });
  }
}

await play(JSON.parse(readFileSync(0, "utf8")));
console.log(JSON.stringify(outcomes));

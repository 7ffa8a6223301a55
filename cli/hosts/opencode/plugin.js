// opencode runs no hook commands, so this passes its events to our hook. It takes every export for a plugin.
export const Membrick = async ({ client, directory }) => {
  const sessions = new Map();
  const unawaited = new Set(); // opencode does not wait for `event` handlers, even to exit

  // A subagent has a session of its own, but its work belongs to the one that the person started.
  const sessionOf = (id) => {
    if (!sessions.has(id)) sessions.set(id, { id, top: id, failed: new Set() });
    return sessions.get(id);
  };
  // Records a session that opencode has described, and its parent if it is a subagent's.
  const adopt = (info) => {
    const session = Object.assign(sessionOf(info.id), { known: true });
    if (info.parentID) Object.assign(session, { top: sessionOf(info.parentID).top, subagent: info.agent ?? "subagent" });
  };
  // A session that is resumed is not announced, and may be a subagent's.
  const lookUp = harmless(async (id) => adopt((await client.session.get({ path: { id } })).data));
  const show = harmless((message, variant) => client.tui.showToast({ body: { message, variant } }));
  // Sends an event of a session to the hook, shows any notice, and returns the answer.
  const tell = async (event, { top, turn, subagent }, fields) => {
    const answer = await ask(event, { session: top, cwd: directory, turn, subagent, ...fields });
    if (answer.notice) show(answer.notice, "info");
    return answer;
  };
  // Returns a text field of the session, and empties it.
  const take = (session, field) => {
    const text = session[field];
    session[field] = "";
    return text;
  };

  const events = {
    "session.created": ({ info }) => adopt(info),
    // A tool that throws gets no `tool.execute.after`.
    async "message.part.updated"({ part }) {
      if (part.type !== "tool" || part.state.status !== "error") return;
      const session = sessionOf(part.sessionID);
      if (session.failed.has(part.callID)) return;
      session.failed.add(part.callID);
      const { input, error } = part.state;
      await tell("ToolError", session, { tool: part.tool, callID: part.callID, state: { input, error } });
    },
    async "session.compacted"({ sessionID }) {
      const session = sessionOf(sessionID);
      session.compacting = false;
      session.brief = tell("Compacted", session, { text: take(session, "summary"), key: session.summaryID });
      await session.brief;
    },
    async "session.idle"({ sessionID }) {
      const session = sessionOf(sessionID);
      session.compacting = false;
      if (session.answer) await tell("Answer", session, { text: take(session, "answer") });
    },
  };

  const onPrompt = async ({ sessionID }, { message, parts }) => {
    const session = sessionOf(sessionID);
    const text = take(session, "command") || textOf(parts);
    if (!text) return {};
    if (!session.known) await lookUp(sessionID);
    if (!session.started && !session.subagent) {
      session.started = true;
      await tell("SessionStart", session);
    }
    session.turn = message.id;
    const answer = await tell("Prompt", session, { text, timestamp: message.time?.created });
    // opencode reports a refused prompt only as an unexpected error.
    if (answer.refusal) show(answer.refusal, "error");
    if (answer.context) {
      const id = `${parts.at(-1).id}m`; // parts are ordered by id
      parts.push({ id, sessionID, messageID: message.id, type: "text", text: answer.context, synthetic: true });
    }
    return answer;
  };
  const onToolCall = ({ tool, sessionID, callID }, { args }) =>
    isGuarded() ? tell("BeforeTool", sessionOf(sessionID), { tool, callID, state: { input: args } }) : {};

  // Throwing is opencode's way to refuse, and only one of the workspace's own scripts asks for it.
  const refusing =
    (handler) =>
    async (...given) => {
      const answer = await harmless(handler)(...given);
      if (answer?.refusal) throw new Error(answer.refusal);
    };

  return {
    config: harmless((config) => {
      config.mcp ??= {};
      config.mcp.membrick ??= { type: "local", command: [executable, ...serverArguments] };
    }),
    // The message that follows has the command's whole template in place of what was typed.
    "command.execute.before": harmless(({ command, sessionID, arguments: given }) => {
      sessionOf(sessionID).command = `/${command} ${given ?? ""}`.trim();
    }),
    "chat.message": refusing(onPrompt),
    "tool.execute.before": refusing(onToolCall),
    "tool.execute.after": harmless(async ({ tool, sessionID, callID, args }, result) => {
      const output = result.output ?? textOf(result.content); // an MCP tool gives blocks
      const state = { input: args, output, metadata: { exit: result.metadata?.exit } };
      const { context } = await tell("AfterTool", sessionOf(sessionID), { tool, callID, state });
      if (context && result.content) result.content.push({ type: "text", text: context });
      else if (context) result.output += `\n\n${context}`;
    }),
    "experimental.session.compacting": harmless(({ sessionID }) => {
      sessionOf(sessionID).compacting = true;
    }),
    "experimental.text.complete": harmless(({ sessionID, messageID }, { text }) => {
      const session = sessionOf(sessionID);
      if (!text.trim()) return;
      Object.assign(session, session.compacting ? { summary: text, summaryID: messageID } : { answer: text });
    }),
    // A turn goes on after a compaction with no new prompt, so that brief stands in the system prompt.
    "experimental.chat.system.transform": harmless(async ({ sessionID }, { system }) => {
      const brief = (await sessions.get(sessionID)?.brief)?.context;
      if (brief) system.push([system.pop(), brief].filter(Boolean).join("\n\n"));
    }),
    event: harmless(async ({ event }) => {
      if (!Object.hasOwn(events, event.type)) return;
      const work = harmless(events[event.type])(event.properties);
      unawaited.add(work);
      await work;
      unawaited.delete(work);
    }),
    dispose: harmless(async () => {
      await Promise.all(unawaited);
      const started = [...sessions.values()].filter((session) => session.started);
      await Promise.all(started.map((session) => tell("SessionEnd", session)));
    }),
  };
};

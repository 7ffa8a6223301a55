// pi runs no hook commands, so this passes its events to our hook.
import { createHash } from "node:crypto";

const messageOf = (content) => ({ customType: "membrick", content, display: false });

export default function (pi) {
  let turn;
  let submitted; // the hook's answer for the prompt that is about to start a run
  let brief; // given after a compaction, and not saved by pi

  const on = (name, handler) => pi.on(name, harmless(handler));
  const show = harmless((ctx, line, level) => (ctx.hasUI ? ctx.ui.notify(line, level) : console.error(line)));
  // Sends an event to the hook, shows any notice, and returns the answer.
  const tell = async (event, ctx, fields) => {
    const answer = await ask(event, { session: ctx.sessionManager.getSessionId(), cwd: ctx.cwd, turn, ...fields });
    if (answer.notice) show(ctx, answer.notice, "info");
    return answer;
  };
  // Starts a turn, and sends its prompt to the hook.
  // pi has no id for a turn. This one is the same in a project's copy of this file and in the user's.
  const submit = (text, ctx) => {
    turn = createHash("sha256").update(`${ctx.sessionManager.getLeafId?.()} ${text}`).digest("hex").slice(0, 16);
    return tell("Prompt", ctx, { text });
  };

  harmless(() => pi.registerMcpServer("membrick", { command: executable, args: serverArguments, exposure: "direct" }))();

  on("session_start", async (_event, ctx) => {
    brief = undefined;
    const entries = ctx.sessionManager.getBranch?.() ?? [];
    const latest = entries.findLast((entry) => entry.type === "compaction" || entry.details?.atStart);
    const { context } = await tell("SessionStart", ctx, { lostStart: latest?.type === "compaction" });
    if (context) pi.sendMessage({ ...messageOf(context), details: { atStart: true } });
  });

  on("input", async ({ text, source, streamingBehavior }, ctx) => {
    submitted = source === "extension" ? {} : undefined;
    if (submitted) return undefined;
    const answer = await submit(text, ctx);
    if (answer.refusal) {
      show(ctx, answer.refusal, "error");
      return { action: "handled" };
    }
    // pi's history has only a template's expansion, so this tells an import what was typed.
    if (text.startsWith("/") && !streamingBehavior) harmless(() => pi.appendEntry("membrick-typed", { text }))();
    if (!streamingBehavior) submitted = answer;
    // Delivered any sooner, it would cost a model request.
    else if (answer.context) pi.sendMessage(messageOf(answer.context), { deliverAs: "nextTurn" });
    return undefined;
  });

  on("before_agent_start", async ({ prompt, messageType = "user" }, ctx) => {
    const answer = submitted ?? (messageType === "user" ? await submit(prompt, ctx) : {});
    submitted = undefined;
    const told = answer.refusal ?? answer.context;
    return told ? { message: messageOf(told) } : undefined;
  });

  on("tool_call", async ({ toolName, toolCallId, input }, ctx) => {
    if (!isGuarded()) return undefined;
    const { refusal } = await tell("BeforeTool", ctx, { toolName, toolCallId, input });
    return refusal ? { block: true, reason: refusal } : undefined;
  });

  on("tool_result", async ({ toolName, toolCallId, input, content, structuredContent, isError }, ctx) => {
    const { context } = await tell("AfterTool", ctx, { toolName, toolCallId, input, content: textOf(content), isError });
    return context ? { content: [...content, { type: "text", text: context }], structuredContent } : undefined;
  });

  on("agent_end", async ({ messages }, ctx) => {
    const text = textOf(messages.findLast((message) => message.role === "assistant")?.content);
    if (text) await tell("Answer", ctx, { text });
  });

  // A message sent now could make the model take one more turn, so the brief is added to each request instead.
  on("session_compact", async ({ compactionEntry: { summary, timestamp } }, ctx) => {
    brief = (await tell("Compacted", ctx, { text: summary, timestamp })).context;
  });

  on("context", ({ messages }) => {
    if (!brief || messages.some((message) => message.content === brief)) return undefined;
    const [summary, ...rest] = messages;
    return { messages: [summary, { role: "custom", ...messageOf(brief), timestamp: Date.now() }, ...rest] };
  });

  on("session_shutdown", async (_event, ctx) => void (await tell("SessionEnd", ctx)));
}

// pi runs no hook commands, so this passes its events to our hook.
import { createHash } from "node:crypto";

const messageOf = (content) => ({ customType: "membrick", content, display: false });

export default function (pi) {
  let turn;
  let submitted; // the hook's answer for the prompt that is about to start a run

  const on = (name, handler) => pi.on(name, harmless(handler));
  const tell = (event, ctx, fields) =>
    ask(event, { session: ctx.sessionManager.getSessionId(), cwd: ctx.cwd, turn, ...fields });
  const send = ({ context }, options) => {
    if (context) pi.sendMessage(messageOf(context), options);
  };
  // pi has no id for a turn. This one is the same in a project's copy of this file and in the user's.
  const submit = (text, ctx) => {
    turn = createHash("sha256").update(`${ctx.sessionManager.getLeafId?.()} ${text}`).digest("hex").slice(0, 16);
    return tell("Prompt", ctx, { text });
  };

  harmless(() => pi.registerMcpServer("membrick", { command: executable, args: serverArguments, exposure: "direct" }))();

  on("session_start", async (_event, ctx) => send(await tell("SessionStart", ctx)));

  on("input", async ({ text, source, streamingBehavior }, ctx) => {
    submitted = source === "extension" ? {} : undefined;
    // A template or a skill is taken once it is expanded, as pi's own history has it.
    if (submitted || (text.startsWith("/") && !streamingBehavior)) return undefined;
    const answer = await submit(text, ctx);
    if (answer.refusal) {
      harmless(() => (ctx.hasUI ? ctx.ui.notify(answer.refusal, "error") : console.error(answer.refusal)))();
      return { action: "handled" };
    }
    if (streamingBehavior) send(answer, { deliverAs: streamingBehavior });
    else submitted = answer;
    return undefined;
  });

  on("before_agent_start", async ({ prompt, messageType = "user" }, ctx) => {
    const answer = submitted ?? (messageType === "user" ? await submit(prompt, ctx) : {});
    submitted = undefined;
    const told = answer.refusal ?? answer.context;
    return told ? { message: messageOf(told) } : undefined;
  });

  on("tool_call", async ({ toolName, toolCallId, input }, ctx) => {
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

  on("session_compact", async ({ compactionEntry: { summary, timestamp } }, ctx) =>
    send(await tell("Compacted", ctx, { text: summary, timestamp })),
  );

  on("session_shutdown", async (_event, ctx) => void (await tell("SessionEnd", ctx)));
}

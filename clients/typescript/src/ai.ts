import { asSchema, type Tool, type ToolSet } from "ai";
import { type ActionOptions, asApproved, perform } from "./actions.js";
import type { ActionReply } from "./api.js";
import { Pending, Rejected, YourCallError } from "./errors.js";
import type { Goal } from "./goal.js";
import { encode } from "./http.js";

const WAITS = "This is not done: it waits for a person. Stop here, and say so.";
const RUNNING =
  "This same call is still running elsewhere, so it was not started again. Stop here, and say so.";
const MAY_HAVE_RUN =
  "The outcome is unknown: an earlier attempt may have taken effect. Stop here, and say so.";

/** What the model gets in place of a tool's plain result, when it must know more. */
interface Notice {
  yourcall: string;
  result?: unknown;
  /** What it ran with after an edit, for the tool's own `toModelOutput`. */
  input?: unknown;
}

/**
 * Makes each of the Vercel AI SDK's tools an action of the goal.
 * A tool is taken to be irreversible, and so asks, unless its options say otherwise.
 */
export function gate<Tools extends ToolSet>(
  goal: Goal,
  tools: Tools,
  options: { [Name in keyof Tools]?: ActionOptions } = {},
): ToolSet {
  for (const name of Object.keys(options))
    if (!(name in tools)) throw new YourCallError("invalid", `There is no tool "${name}".`);
  const gated = Object.entries(tools).map(([name, tool]) => [
    name,
    gateOne(goal, name, tool as Tool, {
      ...options[name],
      irreversible: options[name]?.irreversible ?? true,
    }),
  ]);
  return Object.fromEntries(gated);
}

function gateOne(goal: Goal, name: string, tool: Tool, options: ActionOptions): Tool {
  const { execute, toModelOutput } = tool;
  if (!execute)
    throw new YourCallError("invalid", `"${name}" has no \`execute\`, so it cannot be gated.`);
  const schema = asSchema(tool.inputSchema);
  const parse = async (json: unknown) =>
    (await schema.validate?.(json)) ?? { success: true as const, value: json };
  const gated: Tool["execute"] = async (input, context) => {
    // The schema's rules are about what the model wrote, and a transform cannot be reversed.
    const again = await parse(JSON.parse(encode(input)));
    const transformed = again.success ? differingKeys(input, again.value) : Object.keys(input);
    const checkEdit = async (edited: unknown) => {
      const fixed = differingKeys(input, edited).find((key) => transformed.includes(key));
      if (fixed)
        throw new Error(`The tool cannot check an edit of "${fixed}". Reject it, and say what to change.`);
      const checked = await parse(edited);
      if (!checked.success) throw checked.error;
      const reparsed = JSON.parse(encode(checked.value));
      const tidied = differingKeys(edited, reparsed).find((key) => !transformed.includes(key));
      if (tidied && tidied in reparsed)
        throw new Error(`The tool would change "${tidied}" to ${encode(reparsed[tidied])}. Enter that.`);
      return checked.value;
    };
    let begun: ActionReply | undefined;
    const body = async (action: ActionReply, approved: unknown) => {
      begun = action;
      const parsed = action.edited ? await checkEdit(approved) : undefined;
      context.abortSignal?.throwIfAborted();
      return lastOf(await execute.call(tool, asApproved(approved, input, parsed), context));
    };
    try {
      const arguments_schema = again.success ? { ...(await schema.jsonSchema) } : undefined;
      const may_be_reworded = !options.irreversible;
      const signals = [context.abortSignal, options.abortSignal].filter((it) => it !== undefined);
      const abortSignal = AbortSignal.any(signals);
      const declared = { arguments_schema, checkEdit, may_be_reworded, ...options, abortSignal };
      const { result, action } = await perform(goal.entry, name, input, body, declared);
      const notes = notesOn(action);
      if (!notes) return result;
      if (!(toModelOutput && action.edited)) return { yourcall: notes, result };
      return { yourcall: notes, result, input: action.arguments };
    } catch (error) {
      if (error instanceof Rejected)
        return { yourcall: `This did not run. ${error.message}. Do not try it another way.` };
      if (error instanceof Pending && error.isRunning) return { yourcall: RUNNING };
      if (error instanceof Pending) return { yourcall: error.mayHaveRun ? MAY_HAVE_RUN : WAITS };
      const notes = begun && !context.abortSignal?.aborted && notesOn(begun);
      if (!notes) throw error;
      throw new Error(`${error instanceof Error ? error.message : error}\n\n${notes}`, { cause: error });
    }
  };
  const forModel: Tool["toModelOutput"] =
    toModelOutput &&
    (async (call) => {
      if (!isNotice(call.output)) return toModelOutput(call);
      const { yourcall, result, input = call.input } = call.output;
      const ran = { ...call, input, output: result };
      const own = "result" in call.output ? await toModelOutput(ran) : null;
      if (own?.type === "content")
        return { type: "content", value: [{ type: "text", text: yourcall }, ...own.value] };
      const shown = own && "value" in own ? own.value : undefined;
      return { type: "text", value: JSON.stringify({ yourcall, result: shown }) };
    });
  return { ...tool, execute: gated, toModelOutput: forModel, outputSchema: undefined } as Tool;
}

function differingKeys(one: unknown, other: unknown): string[] {
  const [first, second] = [one, other] as Record<string, unknown>[];
  return Object.keys(first).filter((key) => encode(first[key]) !== encode(second?.[key]));
}

function notesOn({ edited, decisions, ...action }: ActionReply): string {
  const changed = `A person changed the arguments. It ran with ${JSON.stringify(action.arguments)}.`;
  const conditions = decisions.filter((it) => it.conditions);
  const said = conditions.map((it) => `${it.by} set a condition: ${it.conditions}`);
  if (action.reason === "person_says_it_happened")
    said.push("A person says that this has already happened, so it was not repeated.");
  const earlier =
    `This is the result of a call that you made before a restart: ${JSON.stringify(action.arguments)}. ` +
    "The present call was not run. If it asks for anything more, make it again.";
  return [...(action.stands_in ? [earlier] : []), ...(edited ? [changed] : []), ...said].join(" ");
}

function isNotice(output: unknown): output is Notice {
  return typeof output === "object" && output !== null && "yourcall" in output;
}

/** A tool may stream its progress. Its work is done only once the stream has ended. */
async function lastOf(output: unknown): Promise<unknown> {
  if (typeof output !== "object" || output === null || !(Symbol.asyncIterator in output))
    return output;
  let last: unknown;
  for await (const each of output as AsyncIterable<unknown>) last = each;
  return last;
}

import { randomUUID } from "node:crypto";
import type { ActionReply, Commands } from "./api.js";
import { type Abortable, type Entry, type Scope, scopes } from "./entry.js";
import { Pending, Rejected, YourCallError } from "./errors.js";
import { encode } from "./http.js";

const FOREVER = Number.POSITIVE_INFINITY;
const FRESH_MILLISECONDS = 1000;
const MAX_ERROR_LENGTH = 20_000;

export type ActionOptions = Pick<
  Commands["propose_action"]["body"],
  | "intent"
  | "outcome"
  | "rationale"
  | "irreversible"
  | "approval"
  | "category"
  | "risk"
  | "urgency"
  | "timeout_seconds"
  | "required_approvals"
  | "assignees"
  | "version"
  | "arguments_schema"
  | "may_be_reworded"
> &
  Abortable & {
    /** Throw if a person's edit does not fit. They are shown the message, and asked again. */
    checkEdit?: (edited: unknown) => unknown;
  };

/** `approved` are the action's arguments, with any secrets in place of their masks. */
type Body<Result> = (action: ActionReply, approved: unknown) => Result | Promise<Result>;

export interface Performed<Result> {
  result: Result;
  action: ActionReply;
}

/** Propose the call, wait until it may start, run it and report. Or give its stored result. */
export function perform<Result>(
  entry: Entry,
  name: string,
  args: object,
  body: Body<Result>,
  { checkEdit, abortSignal, ...options }: ActionOptions,
): Promise<Performed<Result>> {
  return entry.numbered([name, args], abortSignal, async (call) => {
    const lease = randomUUID();
    const proposal = {
      ...options,
      ...entry.place,
      name,
      arguments: JSON.parse(encode(args)),
      entry: entry.number,
      parent_id: call.parentId,
      key: String(call.ordinal),
      lease,
    };
    let send = () => call.send("propose_action", proposal);
    const propose = send;
    const approved = async ({ id, arguments: shown }: ActionReply) => {
      if (!encode(shown).includes("«vault:")) return shown;
      return (await call.send("reveal_arguments", { action_id: id })).arguments;
    };
    /** Gives the start back, so that nobody is asked whether it happened. */
    const stopIfAborted = async ({ id }: ActionReply) => {
      if (!call.abortSignal?.aborted) return;
      const unused = { action_id: id, lease, outcome: "not_run" as const };
      await entry.http.call("finish_action", unused, 2).catch(String); // else the lease runs out
      throw call.abortSignal.reason;
    };
    for (let fresh = FRESH_MILLISECONDS, standsIn = false; ; ) {
      const sentAt = Date.now();
      const action = await send();
      standsIn ||= Boolean(action.stands_in);
      action.stands_in = standsIn;
      const start = { action_id: action.id, lease, seen: action.id };
      send = () => call.send("start_action", start);
      if (action.status === "running" && action.lease === lease) {
        const given = await approved(action).finally(() => stopIfAborted(action));
        // While a reply was on its way, a person may have said stop.
        if (Date.now() - sentAt < Math.min(fresh, action.lease_seconds * 500))
          return {
            result: await run(entry, action, lease, call.abortSignal, () => body(action, given)),
            action,
          };
        fresh *= 2;
      } else if (!["pending", "waiting", "running"].includes(action.status)) {
        return { result: ended(action) as Result, action };
      } else if (action.status === "pending" && action.edited && !action.held_by) {
        start.seen = action.request_id ?? action.id;
        const edit = await approved(action);
        try {
          await checkEdit?.(edit);
        } catch (error) {
          if (action.edit_checked) throw error;
          const unfit = { action_id: action.id, seen: start.seen, problem: describe(error) };
          send = () => call.send("refit_action", unfit);
        }
      } else {
        const wait = call.wait(action.url, action.may_have_run, action.status === "running");
        await call.send("get_action", { action_id: action.id, wait });
        call.abortSignal?.throwIfAborted();
        if (action.held_by === "other code") send = propose;
      }
    }
  });
}

async function run<Result>(
  entry: Entry,
  action: ActionReply,
  lease: string,
  abortSignal: AbortSignal | undefined,
  body: () => Result | Promise<Result>,
): Promise<Result> {
  const { http } = entry;
  const finish = (report: Partial<Commands["finish_action"]["body"]>) =>
    http.call("finish_action", { ...report, action_id: action.id, lease }, FOREVER);
  // If renewals fail, the lease runs out and a person is asked whether it happened.
  const renew = () => http.call("renew_leases", { leases: { [action.id]: lease } }, 0).catch(String);
  const renewing = setInterval(renew, (action.lease_seconds * 1000) / 3);
  try {
    let result: Result;
    try {
      const scope: Scope = { entry, parentId: action.id, taken: new Set(), abortSignal };
      result = await scopes.run(scope, body);
      // A stored result would be replayed, and the call that waits would never be made again.
      const { pending } = scope;
      if (pending && [...entry.pending.values()].includes(pending.url)) throw pending;
    } catch (error) {
      await finish(error instanceof Pending ? { outcome: "lost" } : { error: describe(error) });
      throw error;
    }
    await finish({ result }).catch((error) => finish({ result_lost: describe(error) }));
    return result;
  } finally {
    clearInterval(renewing);
  }
}

function ended({ name, status, reason, decisions, ...action }: ActionReply): unknown {
  const last = decisions.at(-1);
  if (status === "completed" && action.result_lost === null) return action.result;
  if (status === "completed")
    throw new YourCallError("result_unavailable", `${name} has run. ${action.result_lost}`);
  if (reason === "forbidden")
    throw new YourCallError("forbidden", `Policy forbids ${name}. ${action.error ?? ""}`.trim());
  if (status === "rejected" && last) throw new Rejected(name, last.by, last.rationale ?? null);
  if (reason === "expired")
    throw new YourCallError("expired", `Nobody approved ${name} in time, so it did not run.`);
  if (status === "failed")
    throw new YourCallError("action_failed", `${name} failed in another process: ${action.error}`);
  throw new YourCallError("cancelled", `${name} was cancelled (${reason}).`);
}

/**
 * What is still as it was approved stays the caller's own value, such as a `Date`. A person edits
 * what a schema has already transformed, so `parsed` only gives back what JSON cannot hold.
 */
export function asApproved(approved: unknown, original: unknown, parsed?: unknown): unknown {
  if (encode(approved) === encode(original)) return original;
  if (approved === null || typeof approved !== "object")
    return parsed !== null && typeof parsed === "object" ? parsed : approved;
  const part = (whole: unknown, key: string) => (whole as Record<string, unknown> | null)?.[key];
  const parts = Object.entries(approved).map(([key, item]) => [
    key,
    asApproved(item, part(original, key), part(parsed, key)),
  ]);
  return Array.isArray(approved) ? parts.map(([, item]) => item) : Object.fromEntries(parts);
}

export function describe(error: unknown): string {
  return Buffer.from(String(error).slice(0, MAX_ERROR_LENGTH)).toString();
}

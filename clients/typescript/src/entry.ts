import { AsyncLocalStorage } from "node:async_hooks";
import { createHash } from "node:crypto";
import type { Commands } from "./api.js";
import { Pending } from "./errors.js";
import { encode, type Http } from "./http.js";

const POLL_SECONDS = 25;

/** The goal's top level or an action's body, within which identical calls are numbered. */
export interface Scope {
  entry: Entry;
  parentId?: string;
  taken: Set<string>;
  /** Of a call within it that was left waiting, even if the body has caught that. */
  pending?: Pending;
  /** Of the action whose body this is. It aborts the calls within it too. */
  abortSignal?: AbortSignal;
}

export interface Abortable {
  /** Ends the wait, and the call throws the signal's reason. What has not begun will not run. */
  abortSignal?: AbortSignal;
}

/** One call, and its wait for people. */
export interface Call {
  ordinal: number;
  key: string;
  parentId?: string;
  abortSignal?: AbortSignal;
  /** Once the call waits without a limit, no outage ends it. */
  send<Name extends keyof Commands>(
    command: Name,
    fields: Commands[Name]["body"],
  ): Promise<Commands[Name]["reply"]>;
  /** For how many seconds to poll. Throws `Pending` once the goal's `wait` has run out. */
  wait(url: string, mayHaveRun?: boolean, isRunning?: boolean): number;
}

export const scopes = new AsyncLocalStorage<Scope>();

/** One entry into a goal. */
export class Entry {
  /** The address of each call that is still waiting, by its key. */
  readonly pending = new Map<string, string>();
  private readonly root: Scope = { entry: this, taken: new Set() };

  constructor(
    readonly http: Http,
    readonly place: { goal_id: string; run?: string },
    readonly number: number,
    private readonly waitSeconds = Number.POSITIVE_INFINITY,
  ) {}

  /** Gives the call the lowest number that no identical one holds. One that throws frees it. */
  async numbered<T>(
    identity: unknown,
    ownSignal: AbortSignal | undefined,
    perform: (call: Call) => Promise<T>,
  ): Promise<T> {
    const inner = scopes.getStore();
    const scope = inner?.entry === this ? inner : this.root;
    const { parentId, taken } = scope;
    const signals = [ownSignal, scope.abortSignal].filter((it) => it !== undefined);
    const abortSignal = signals.length > 1 ? AbortSignal.any(signals) : signals[0];
    abortSignal?.throwIfAborted();
    const parentCall = parentId?.replace(/-\d+$/, ""); // the same for each of its attempts
    const digest = createHash("sha256").update(encode([parentCall, identity])).digest("hex");
    let ordinal = 0;
    while (taken.has(`${digest} ${ordinal}`)) ordinal++;
    const key = `${digest} ${ordinal}`;
    const deadline = Date.now() + this.waitSeconds * 1000;
    let announced: string | undefined;
    let patience: number | undefined;
    const call: Call = {
      ordinal,
      key,
      parentId,
      abortSignal,
      send: (command, fields) => this.http.call(command, fields, patience, abortSignal),
      wait: (url, mayHaveRun, isRunning) => {
        abortSignal?.throwIfAborted();
        const left = (deadline - Date.now()) / 1000;
        if (left <= 0) {
          this.pending.set(key, url);
          throw new Pending(url, mayHaveRun, isRunning);
        }
        if (url !== announced) console.error(`yourcall: waiting: ${url}`);
        announced = url;
        if (left === Number.POSITIVE_INFINITY) patience = left;
        return Math.min(left, POLL_SECONDS);
      },
    };
    taken.add(key);
    this.pending.delete(key);
    try {
      return await perform(call);
    } catch (error) {
      taken.delete(key);
      if (error instanceof Pending) scope.pending = error;
      throw error;
    }
  }
}

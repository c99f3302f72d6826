import { setTimeout as sleep } from "node:timers/promises";
import { type Commands, ROUTES } from "./api.js";
import { YourCallError } from "./errors.js";

const PATIENCE_SECONDS = 30;
const REPLY_SECONDS = 60;
const PASSING = [408, 429, 502, 503, 504];

/** JSON with its keys in order. It refuses what would arrive as another value. */
export function encode(value: unknown): string {
  return JSON.stringify(value, (name, item) => {
    const isLost = typeof item === "bigint" || hidesItsContents(item);
    if (isLost || (typeof item === "number" && !Number.isFinite(item)))
      throw new YourCallError("invalid", `"${name}" is ${item}, which JSON cannot hold.`);
    if (item === null || typeof item !== "object" || Array.isArray(item)) return item;
    return Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1)));
  });
}

/** As a `Map`, a `RegExp` or an object with private fields does, which JSON writes as `{}`. */
function hidesItsContents(item: unknown): boolean {
  if (item === null || typeof item !== "object") return false;
  if (Array.isArray(item) || ArrayBuffer.isView(item)) return false;
  if (Object.prototype.toString.call(item) !== "[object Object]") return true;
  const isInstance = Object.getPrototypeOf(Object.getPrototypeOf(item) ?? Object.prototype) !== null;
  return isInstance && !Object.keys(item).length;
}

/** Calls the server's commands. Each may be repeated, so one that gets no answer is sent again. */
export class Http {
  constructor(
    private readonly url: string,
    private readonly token: string,
  ) {}

  /**
   * An abort ends a poll, and the retries of any command. Any other request that is on its way is
   * left to finish, since its reply may hold a lease that must be given back.
   */
  async call<Name extends keyof Commands>(
    command: Name,
    fields: Commands[Name]["body"],
    patience = PATIENCE_SECONDS,
    abortSignal?: AbortSignal,
  ): Promise<Commands[Name]["reply"]> {
    const [method, template] = ROUTES[command];
    const rest: Record<string, unknown> = { ...fields };
    const path = template.replace(/\{(\w+)\}/g, (_, name) => {
      const value = String(rest[name]);
      delete rest[name];
      return encodeURIComponent(value);
    });
    const query = method === "GET" ? `?${new URLSearchParams(rest as Record<string, string>)}` : "";
    const body = method === "GET" ? undefined : encode(rest);
    const headers = { authorization: `Bearer ${this.token}`, "content-type": "application/json" };
    const address = new URL(this.url + path + query);
    const deadline = Date.now() + patience * 1000;
    for (let pause = 100; ; pause = Math.min(2 * pause, 2000)) {
      let cause: unknown;
      try {
        const timeout = AbortSignal.timeout(REPLY_SECONDS * 1000);
        const signal = abortSignal && rest.wait ? AbortSignal.any([timeout, abortSignal]) : timeout;
        const response = await fetch(address, { method, headers, body, signal });
        const text = await response.text();
        if (response.ok) return JSON.parse(text);
        cause = refusal(response.status, text);
        if (!PASSING.includes(response.status)) throw cause;
      } catch (error) {
        if (error instanceof YourCallError) throw error;
        cause = error;
      }
      abortSignal?.throwIfAborted();
      if (Date.now() + pause > deadline)
        throw new YourCallError("unavailable", `No answer from ${this.url}: ${cause}`);
      await sleep(pause, undefined, { signal: abortSignal }).catch(() => abortSignal?.throwIfAborted());
    }
  }
}

function refusal(status: number, text: string): YourCallError {
  try {
    const { code, detail } = JSON.parse(text);
    if (code) return new YourCallError(code, detail);
  } catch {
    // A proxy has answered, in words of its own.
  }
  return new YourCallError("unavailable", `The server's address answered with status ${status}.`);
}

/** Branch on `code`, which is one of the protocol's, or on the class. */
export class YourCallError extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
    this.name = new.target.name;
  }
}

/** A person refused. */
export class Rejected extends YourCallError {
  constructor(
    what: string,
    readonly by: string,
    readonly reason: string | null,
  ) {
    super("rejected", `${by} rejected ${what}: ${reason || "no reason given"}`);
  }
}

/** The goal's `wait` ran out. Run the program again later, and it goes on from here. */
export class Pending extends YourCallError {
  constructor(
    readonly url: string,
    /** An earlier attempt has begun, and may have taken effect. */
    readonly mayHaveRun = false,
    /** That attempt is still running elsewhere, as far as the server knows. */
    readonly isRunning = false,
  ) {
    const waiting = `Still waiting${mayHaveRun ? ", and it may have run already" : ""}`;
    super("pending", `${isRunning ? "Still running elsewhere" : waiting}: ${url}`);
  }
}

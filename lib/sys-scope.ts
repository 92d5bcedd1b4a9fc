/** Holds what lasts as long as an engine does, such as a browser or a temp folder, and ends all of it together. */

export interface Scope {
  /** The value that `make` gave for this scope. `make` runs on first use and is the key, so declare it at the top level. */
  once<Value>(make: (scope: Scope) => Value): Value;
  /** Has `cleanUp` run when the scope closes, the latest first. What must go even in a crash also needs `atExit`. */
  defer(cleanUp: () => unknown): void;
  /** Never fails: one clean-up that does must not keep the others from running. */
  close(): Promise<void>;
}

function createScope(): Scope {
  const values = new Map<unknown, unknown>();
  const cleanUps: (() => unknown)[] = [];
  const scope: Scope = {
    once<Value>(make: (scope: Scope) => Value): Value {
      if (!values.has(make)) values.set(make, make(scope));
      return values.get(make) as Value;
    },
    defer(cleanUp) {
      cleanUps.push(cleanUp);
    },
    async close() {
      while (cleanUps.length > 0) {
        const cleanUp = cleanUps.pop();
        await Promise.resolve()
          .then(cleanUp)
          .catch(() => {});
      }
      values.clear();
    },
  };
  return scope;
}

let shared = createScope();
let openCount = 0;

/** For what every engine in the process may use, such as a pool of connections. It closes with the last open scope. */
export function sharedScope(): Scope {
  return shared;
}

export function openScope(): Scope {
  const scope = createScope();
  openCount++;
  scope.defer(async () => {
    openCount--;
    if (openCount > 0) return;
    const ending = shared;
    shared = createScope();
    await ending.close();
  });
  return scope;
}

/** Expected failures are values: callers branch on `kind`, and people and models read `message`. */

export interface Failure<Kind extends string = string> {
  ok: false;
  kind: Kind;
  message: string;
}

export type Result<Value, Kind extends string = string> = { ok: true; value: Value } | Failure<Kind>;

export function ok<Value>(value: Value): { ok: true; value: Value } {
  return { ok: true, value };
}

export function fail<Kind extends string>(kind: Kind, message: string): Failure<Kind> {
  return { ok: false, kind, message };
}

/** The system's code for a thrown error, such as `ENOENT`. */
export function errorCode(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null)?.code;
  return typeof code === 'string' ? code : undefined;
}

export function errorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** For work whose failure changes nothing that matters, such as tidying up. */
export function attempt(work: () => void): void {
  try {
    work();
  } catch {
    // The caller goes on either way.
  }
}

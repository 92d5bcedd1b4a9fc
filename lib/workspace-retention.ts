/** How long saved copies of the user's files are kept. */

const KEPT = { count: 100, days: 30, bytes: 1_000_000_000 };
const DAY_MS = 86_400_000;

export interface SavedCopy {
  bytes: number;
  /** In milliseconds. */
  savedAt: number;
}

/** Those of `copies`, which go from the oldest, that are past the limits. The newest always stays. */
export function expired<Copy extends SavedCopy>(copies: readonly Copy[]): Copy[] {
  let totalBytes = copies.reduce((sum, { bytes }) => sum + bytes, 0);
  const past: Copy[] = [];
  for (const copy of copies.slice(0, -1)) {
    const days = (Date.now() - copy.savedAt) / DAY_MS;
    if (copies.length - past.length <= KEPT.count && days <= KEPT.days && totalBytes <= KEPT.bytes) break;
    past.push(copy);
    totalBytes -= copy.bytes;
  }
  return past;
}

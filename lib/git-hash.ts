/** Names bytes as git does. */
import { createHash } from 'node:crypto';

/** Git's name for these bytes, so that an equal name in its index proves that it holds exactly them. */
export function hashBytes(bytes: Buffer): string {
  return createHash('sha1').update(`blob ${bytes.length}\0`).update(bytes).digest('hex');
}

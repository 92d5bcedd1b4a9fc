/** Lists a tree's folders for a scan. One that is as an earlier scan found it is not read again. */
import { lstatSync, statfsSync } from 'node:fs';
import { trustedCtime } from './checkpoint-state.ts';
import { type Branch, hasSameRules, type Listing, readBranch } from './workspace-walk.ts';

export interface ListedFolder {
  listing: Listing;
  /** The listing's regular files, from the root. */
  files: string[];
  /** How the folder stood before it was read, if any later change of its entries is sure to alter that. */
  stamp: string | undefined;
}

/** Linux's numbers for the file systems that stamp a folder whenever its entries change. A share or a bucket may not. */
const STAMPS_FOLDERS = new Set(
  Object.values({
    btrfs: 0x9123683e,
    ext: 0xef53,
    f2fs: 0xf2f52010,
    overlay: 0x794c7630,
    tmpfs: 0x01021994,
    xfs: 0x58465342,
    zfs: 0x2fc12fc1,
  }),
);

/** `undefined` for a tool's folder, which is left out. Throws what the system throws. */
export function listBranch(root: string, branch: Branch, known: ListedFolder | undefined): ListedFolder | undefined {
  const { prefix } = branch;
  const folder = `${root}/${prefix}`;
  const { dev, ino, mtimeMs, ctimeMs } = lstatSync(folder);
  const stamp = `${dev} ${ino} ${mtimeMs} ${ctimeMs}`;
  if (known?.stamp === stamp && hasSameRules(root, branch, known.listing)) return known;
  const isTrusted = trustedCtime(ctimeMs) > 0 && STAMPS_FOLDERS.has(statfsSync(folder).type);
  const listing = readBranch(root, branch);
  if (!listing) return undefined;
  return { listing, files: listing.files.map((name) => prefix + name), stamp: isTrusted ? stamp : undefined };
}

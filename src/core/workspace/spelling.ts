import { existsSync } from 'node:fs';
import * as path from 'node:path';
import { listFolder } from '../files';
import type { Store } from './store';

// Where the disk ignores case, a file still answers to its old name after `mv readme README`.

export function ignoresCase(store: Store): boolean {
  return existsSync(path.join(store.folder, 'head'));
}

/** The same for all names that such a disk takes for one. */
export function folded(name: string): string {
  return name.normalize('NFC').toLowerCase();
}

/** Gives the path as the disk spells it, as far as it exists. Each folder is listed once, so it is for one moment. */
export function spellingsIn(root: string): (file: string) => string {
  const listings = new Map<string, { exact: Set<string>; byFolded: Map<string, string> }>();
  const spell = (folder: string, name: string): string => {
    let listing = listings.get(folder);
    if (!listing) {
      const names = listFolder(path.join(root, folder));
      listing = { exact: new Set(names), byFolded: new Map(names.map((each) => [folded(each), each])) };
      listings.set(folder, listing);
    }
    return path.posix.join(folder, listing.exact.has(name) ? name : (listing.byFolded.get(folded(name)) ?? name));
  };
  return (file) => file.split('/').reduce(spell, '');
}

import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { hostname } from 'node:os';
import * as path from 'node:path';
import * as z from 'zod/mini';
import { writeJson } from '../atomic';
import { listFolder, unlessMissing } from '../files';
import { startOf } from '../process/table';
import { readJson } from '../schema';
import type { Store } from './store';

// Each signs in first and looks for the others then, so of two that come at once at least one sees the other.

type Role = 'writer' | 'packer' | 'pruner';

const HOUR = 3_600_000;
/** A process on another machine cannot be asked whether it lives. */
const LONGEST_STAY: Record<Role, number> = { writer: 24 * HOUR, packer: HOUR, pruner: HOUR / 6 };

const userSchema = z.object({ pid: z.int().check(z.gte(1)), start: z.optional(z.string()), host: z.string() });

export interface Presence {
  /** Whether anyone else is at work in that role. */
  sees(role: Role): boolean;
  leave(): void;
}

function isLive(file: string, role: Role): boolean {
  const user = readJson(file, userSchema);
  if (!user) return false;
  if (user.host !== hostname())
    return Date.now() - (unlessMissing(() => fs.statSync(file))?.mtimeMs ?? 0) < LONGEST_STAY[role];
  const start = startOf(user.pid);
  return start !== undefined && (!start || !user.start || start === user.start);
}

export function signIn(store: Store, role: Role): Presence {
  const folder = path.join(store.folder, 'users');
  const own = `${role}-${randomUUID()}`;
  writeJson(path.join(folder, own), { pid: process.pid, start: startOf(process.pid), host: hostname() }, false);
  return {
    sees(other) {
      const files = listFolder(folder).flatMap((name) =>
        name !== own && name.startsWith(other) ? path.join(folder, name) : [],
      );
      const dead = files.filter((file) => !isLive(file, other));
      for (const file of dead) fs.rmSync(file, { force: true });
      return dead.length < files.length;
    },
    leave: () => fs.rmSync(path.join(folder, own), { force: true }),
  };
}

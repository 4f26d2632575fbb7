import * as fs from 'node:fs';
import * as path from 'node:path';
import { parseEnv } from 'node:util';
import { listFolder } from '../files';
import { Masker, secretsInArguments, secretsInEnvironment } from '../secrets';
import type { Config } from './config';

const ENV_FILE = /^\.env(?:rc)?(?:$|[._-])/;
const SAMPLE = /example|sample|template|dist$/;
const MOST_ENV_BYTES = 1 << 20;

function secretsInEnvFile(file: string): string[] {
  try {
    const stats = fs.statSync(file);
    // A password manager may put a pipe there, which would block, and Python a folder.
    if (!stats.isFile() || stats.size > MOST_ENV_BYTES) return [];
    // Node's parser takes a line with no `=` for the start of the next name, so it gets one entry at a time.
    const entries = fs.readFileSync(file, 'utf8').split(/^\uFEFF?[ \t]*(?:export[ \t]+)?(?=[\w.-]+[ \t]*=(?!=?\s*$))/m);
    return entries.flatMap((entry) => secretsInEnvironment({ ...parseEnv(entry) }));
  } catch {
    // What we cannot read, nothing that we start can print.
    return [];
  }
}

/** Masks the secrets of this process's environment, of the project's `.env*` files and of the config. */
export function maskerFor({ root, agents, settings }: Config): Masker {
  return new Masker([
    ...secretsInEnvironment(process.env),
    ...listFolder(root)
      .filter((name) => ENV_FILE.test(name) && !SAMPLE.test(name))
      .flatMap((name) => secretsInEnvFile(path.join(root, name))),
    ...[...agents.values()].flatMap((entry) => [
      ...secretsInEnvironment(entry.environment),
      ...secretsInArguments([...entry.cli_cmd, ...entry.extra_args]),
    ]),
    ...Object.values(settings.workspace.setup_profiles).flatMap(({ run }) => run.flatMap(secretsInArguments)),
  ]);
}

import * as fs from 'node:fs';
import { homedir } from 'node:os';
import * as path from 'node:path';
import { Script } from 'node:vm';

// Compiling the bundle takes longer than most commands do, and Node 20 has no compile cache of its own.
// So V8's bytecode is kept, for each command as it stands once that has run.

/** Set by the build. V8 itself compares only the length of the source. */
declare const BUNDLE_DIGEST: string;

const bundle = path.join(__dirname, 'cli-main.js');
const folder = path.join(
  process.env.XDG_CACHE_HOME || process.env.LOCALAPPDATA || path.join(homedir(), '.cache'),
  'crewdeck',
  'bytecode',
);
const build = `${BUNDLE_DIGEST}-${process.versions.v8}-${process.arch}`;
const cache = path.join(folder, `${build}-${/^(run|validate|plan|ask)$/.exec(process.argv[2] ?? '')?.[0] ?? 'other'}`);
const UNUSED_MILLISECONDS = 86_400_000;

/** The cache only saves time, so a home folder that cannot be read or written is no error. */
function quietly<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

function save(script: Script): void {
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
  fs.writeFileSync(`${cache}.${process.pid}`, script.createCachedData(), { flush: true });
  fs.renameSync(`${cache}.${process.pid}`, cache);
  for (const name of fs.readdirSync(folder).filter((each) => !each.startsWith(build))) {
    if (Date.now() - fs.statSync(path.join(folder, name)).mtimeMs > UNUSED_MILLISECONDS)
      fs.rmSync(path.join(folder, name));
  }
}

const cachedData = quietly(() => fs.readFileSync(cache));
const script = new Script(fs.readFileSync(bundle, 'latin1'), { filename: bundle, cachedData });
if (!cachedData || script.cachedDataRejected) process.once('exit', (code) => code === 0 && quietly(() => save(script)));
script.runInThisContext()(require, __dirname);

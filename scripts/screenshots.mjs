// Takes the pictures in the docs again, from the editor tests.
import { copyFileSync, mkdtempSync, readdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { ROOT, step } from './shell.mjs';

const taken = mkdtempSync(path.join(tmpdir(), 'crewdeck-screenshots-'));
step(process.execPath, ['scripts/test.mjs', 'test/editor'], { env: { ...process.env, CREWDECK_SCREENSHOTS: taken } });
const used = path.join(ROOT, 'media/screenshots');
for (const name of readdirSync(used)) copyFileSync(path.join(taken, name), path.join(used, name));
console.log(`Updated media/screenshots. The pictures that the docs do not use are in ${taken}.`);

import { cpus } from 'node:os';
import { benchBranches } from './branches';
import { benchGrowth, benchTargets } from './cli';
import { benchEditor } from './editor';
import { benchLayout } from './layout';

// `npm run bench -- PART [TEXT]` runs one part, and of that only the rows whose name has TEXT.
const [part, text = ''] = process.argv.slice(2);
const wanted = (name: string) => name.includes(text);

console.log(`Node ${process.version}, ${cpus().length} cores, ${cpus()[0].model}`);
if (!part || part === 'targets') benchTargets(wanted);
if (!part || part === 'growth') {
  benchGrowth(wanted);
  benchLayout(wanted);
}
void (async () => {
  if (!part || part === 'branches') await benchBranches(wanted);
  if (!part || part === 'editor') await benchEditor();
})();

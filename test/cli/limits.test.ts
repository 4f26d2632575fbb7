import { config, MAIN, Project, stage, workflow } from '../support/project';
import { fails } from '../support/tree';

const MB = 1024 * 1024;
const times = (length: number, make) => Array.from({ length }, (_, index) => make(index));
const importing = (n: number) => workflow([stage('a')], {}, { imports: [{ path: `f${n}.md`, as: 'c' }] });
const laughs = times(12, (n) => `k${n}: &a${n} [${times(9, () => (n ? `*a${n - 1}` : 'x'))}]\n`).join('');

const BREACHES: Record<string, [files: () => object, limit: RegExp]> = {
  'a large workflow': [() => ({ [MAIN]: workflow([stage('a')], { a: 'x'.repeat(11 * MB) }) }), /limit is 10 MB/],
  'a large config': [() => ({ '.crewplane/config.yml': `# ${'x'.repeat(11 * MB)}` }), /limit is 10 MB/],
  'too many stages': [() => ({ [MAIN]: workflow(times(100_000, (n) => stage(`s${n}`))) }), /at most 10,000 stages/],
  'too many short stages': [
    () => ({ [MAIN]: `---\nname: x\nnodes: [${'a,'.repeat(900_000)}]\n---\n` }),
    /10,000 stages/,
  ],
  'imports that nest too deeply': [
    () => Object.fromEntries(times(40, (n) => [n ? `.crewplane/workflows/f${n}.md` : MAIN, importing(n + 1)])),
    /at most 32 deep/,
  ],
  'a large included file': [
    () => ({ [MAIN]: workflow([stage('a')], { a: '{{file:big}}' }), big: 'x'.repeat(17 * MB) }),
    /limit is 16 MB/,
  ],
  'an alias bomb': [() => ({ [MAIN]: `---\nname: x\nnodes: []\n${laughs}---\n` }), /aliases/],
  'an answer without end': [
    () => ({ [MAIN]: workflow([stage('a', ['loud'])]), '.crewplane/config.yml': config({ loud: 'yes' }) }),
    /limit of 64 MB/,
  ],
};

describe('with a heap of 128 MB, a run names the limit', () => {
  for (const [name, [files, limit]] of Object.entries(BREACHES)) {
    it(`for ${name}`, async () => {
      const project = new Project({ [MAIN]: workflow([stage('a')]), ...files() }, { git: false });
      await fails(project, ['run'], limit, { env: { NODE_OPTIONS: '--max-old-space-size=128' } });
    });
  }
});

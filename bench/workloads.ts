import { config, MAIN, Project, stage, workflow } from '../test/support/project';

export const AGENT = 'cat >/dev/null; echo done';
export const LOUD_AGENT =
  "cat >/dev/null; yes 'a line of the log, about as long as a real one tends to be' | head -c 50000000 >&2; echo done";

const times = <T>(count: number, make: (index: number) => T): T[] =>
  Array.from({ length: count }, (_, index) => make(index));

/** In block YAML, as people write it, which is slower to parse than one line a stage. */
function blockStyle(nodes, prompts) {
  const list = nodes
    .map(
      ({ id, providers, needs = [] }) =>
        `  - id: ${id}\n    mode: sequential\n    needs: [${needs.join(', ')}]\n    providers: [${providers}]\n`,
    )
    .join('');
  return workflow(nodes, prompts).replace(/nodes:\n( {2}- .*\n)+/, () => `schema_version: "1.0"\nnodes:\n${list}`);
}

export function chain(length: number, agent = 'a') {
  const nodes = times(length, (index) => stage(`s${index}`, [agent], { needs: index ? [`s${index - 1}`] : [] }));
  return blockStyle(
    nodes,
    Object.fromEntries(nodes.slice(1).map(({ id }, index) => [id, `Go on from {{s${index}.output}}`])),
  );
}

export function independent(count: number, agent = 'a') {
  return blockStyle(
    times(count, (index) => stage(`s${index}`, [agent])),
    {},
  );
}

export function layered(count: number, agent = 'a') {
  const needsOf = (index: number) =>
    index < 10 ? [] : [`s${index - 10}`, `s${index - 10 - (index % 10) + ((index + 1) % 10)}`];
  return blockStyle(
    times(count, (index) => stage(`s${index}`, [agent], { needs: needsOf(index) })),
    {},
  );
}

/** `groups` foreach stages, each over `count` items. */
export function overItems(count: number, groups = 1) {
  const each = {
    mode: 'foreach',
    workflow: 'lib/item.task.md',
    item_input: 'item',
    items: times(count, (n) => ({ n })),
  };
  const body = workflow(
    [{ id: 'item', mode: 'input', source: '{{file:none}}' }, stage('work', ['a'], { needs: ['item'] })],
    { work: '{{item.output}}' },
    { inputs: { item: 'item' } },
  );
  return {
    [MAIN]: workflow(times(groups, (n) => ({ id: `each${n}`, ...each }))),
    '.crewplane/workflows/lib/item.task.md': body,
  };
}

export function sourceFiles(count: number, version = 1) {
  return Object.fromEntries(
    times(count, (index) => [
      `src/d${index % Math.ceil(count / 50)}/f${index}.ts`,
      `export const value${index} = ${version};\n`.repeat(30),
    ]),
  );
}

/** A Git project with one workflow and the agent `a`. */
export function projectWith(files: string | object, { fileCount = 200, agent = AGENT } = {}) {
  return new Project({
    ...sourceFiles(fileCount),
    '.gitignore': '.crewplane/execution-*\n.crewplane/locks\n.crewplane/preflight\n',
    '.crewplane/config.yml': config({ a: agent }, { max_concurrent_nodes: 8 }),
    ...(typeof files === 'string' ? { [MAIN]: files } : files),
  });
}

/** Copies the project's one run until there are `count`. */
export function multiplyRuns(project: Project, count: number) {
  const [key] = project.list('.crewplane/execution-stages');
  const [manifest, journal] = ['manifests/run.json', 'logs/events.ndjson'].map((name) =>
    project.read(`.crewplane/execution-stages/${key}/${name}`),
  );
  for (let index = 1; index < count; index++) {
    const stamp = new Date(Date.UTC(2026, 0, 1) + index * 60_000)
      .toISOString()
      .replace(/[-:]|\..*/g, '')
      .replace('T', '-');
    const folder = `.crewplane/execution-stages/${key.replace(/\d{8}-\d{6}$/, stamp)}`;
    project.write({
      [`${folder}/manifests/run.json`]: manifest,
      [`${folder}/logs/events.ndjson`]: journal.slice(0, 4000),
    });
  }
}

export function median(values: number[]) {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

export function printRow(...cells: unknown[]) {
  console.log(`| ${cells.join(' | ')} |`);
}

export function printHead(...cells: string[]) {
  console.log();
  printRow(...cells);
  console.log(`|${'---|'.repeat(cells.length)}`);
}

export const ms = (value: number) => `${Math.round(value).toLocaleString('en')} ms`;

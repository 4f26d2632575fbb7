import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { Source } from '../../src/core/syntax/source';
import { loadWorkflow } from '../../src/core/workflow/load';
import { scratchFolder } from './project';

export const FLOW = 'main.task.md';
export const CONFIG = '.crewplane/config.yml';

// Otherwise the preferences of whoever runs the tests would apply.
process.env.XDG_CONFIG_HOME = scratchFolder();

/** A workflow from the lines under `nodes:` and its body. `front` holds other top-level keys. */
export function flow(nodes: string, body = '', front = '') {
  return `---\nname: Test\n${front && `${front}\n`}nodes:\n${nodes.replace(/^/gm, '  ')}\n---\n${body}`;
}

/** A one-line stage on the mock agent. */
export function node(id: string, more = '') {
  return `- {id: ${id}, mode: sequential, providers: [mock]${more && `, ${more}`}}`;
}

export function sections(...ids: string[]) {
  return ids.map((id) => `## ${id}\nDo it.\n`).join('');
}

/** Files on disk, from texts in which `▮` is the cursor and `«»` marks what a feature should point at. */
export class Marked {
  readonly root = scratchFolder();
  readonly marked: Record<string, string>;
  readonly texts: Record<string, string> = {};
  readonly file: string;
  readonly offset: number;

  constructor(given) {
    this.marked = typeof given === 'string' ? { [FLOW]: given } : given;
    for (const [name, text] of Object.entries(this.marked))
      this.write(name, typeof text === 'string' ? text.replace(/[«»▮]/g, '') : text);
    const names = Object.keys(this.marked);
    const name = names.find((each) => this.marked[each].includes('▮')) ?? names[0];
    this.file = path.join(this.root, name);
    this.offset = String(this.marked[name]).replace(/[«»]/g, '').indexOf('▮');
  }

  write(name: string, text) {
    this.texts[name] = text;
    fs.mkdirSync(path.dirname(path.join(this.root, name)), { recursive: true });
    fs.writeFileSync(path.join(this.root, name), text);
  }

  get query() {
    return { root: this.root, file: this.file, buffers: new Map([[this.file, fs.readFileSync(this.file, 'utf8')]]) };
  }

  get workflowFiles() {
    return Object.keys(this.texts).flatMap((name) => (name.endsWith('.task.md') ? [path.join(this.root, name)] : []));
  }

  load(options = {}) {
    const loaded = loadWorkflow({ root: this.root, file: this.file, missingPrograms: 'ignore', ...options });
    // A gate is the shortest stage to write, so many samples end in one.
    return { ...loaded, problems: loaded.problems.filter(({ code }) => code !== 'unused-gate') };
  }

  /** The texts after `edits`. An edit's text may be a function of what it replaces. */
  edited(edits) {
    const texts = { ...this.texts };
    const lastFirst = (a, b) =>
      b.location.start.line - a.location.start.line || b.location.start.character - a.location.start.character;
    for (const { location, text } of [...edits].sort(lastFirst)) {
      const name = path.relative(this.root, location.file);
      const source = new Source(name, texts[name]);
      const [start, end] = [location.start, location.end].map((at) => source.lineStart(at.line) + at.character);
      const added = typeof text === 'string' ? text : text(source.text.slice(start, end));
      texts[name] = source.text.slice(0, start) + added + source.text.slice(end);
    }
    return texts;
  }

  /** Asserts that `locations` are exactly the marked ones. */
  assertMarks(locations, message?: string) {
    const distinct = new Map(locations.map((location) => [JSON.stringify(location), location]));
    const found = this.edited([...distinct.values()].map((location) => ({ location, text: (old) => `«${old}»` })));
    for (const [name, text] of Object.entries(this.marked)) {
      if (typeof text === 'string')
        assert.equal(found[name], text.replace('▮', ''), message && `${message}\n${found[name]}`);
    }
  }
}

/** The errors and warnings are exactly the marked places, with these codes. `code:words` also checks the message. */
export function checkProblems(files, ...expected: string[]) {
  const marked = new Marked(files);
  const loaded = marked.load();
  const problems = loaded.problems.filter(({ severity }) => severity !== 'hint');
  const said = problems.map(({ code, message }) => `${code}: ${message}`).join('\n');
  assert.deepEqual(problems.map(({ code }) => code).sort(), expected.map((each) => each.split(':')[0]).sort(), said);
  for (const each of expected) assert.ok(said.includes(each.replace(/^[^:]*:?/, '')), said);
  marked.assertMarks(
    problems.map(({ location }) => location),
    said,
  );
  assert.equal(
    loaded.graph === undefined,
    problems.some(({ severity }) => severity === 'error'),
  );
  return loaded;
}

/** The graph's stages by id, of files that have no problem at all. */
export function stagesOf(files) {
  return Object.fromEntries(checkProblems(files).graph.stages.map((stage) => [stage.id, stage]));
}

/** A compiled prompt as text, with what is only known at run time in angle brackets. */
export function promptOf(stage, role = 'executor') {
  return stage.prompt
    .flatMap((segment) => ([role, 'shared'].includes(segment.role) ? segment.parts : []))
    .map((part) => part.text ?? part.value ?? `<${part.path ?? `${part.stage}.${part.name}`}>`)
    .join('');
}

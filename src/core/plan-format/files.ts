import * as path from 'node:path';
import { isInside, posixRelative } from '../files';
import { type Line, readParts } from './parts';
import { BULLET, readSteps } from './steps';

export interface PlannedFile {
  /** From the project's root. It may be a folder or hold a `*`. */
  path: string;
  /** Where `path` stands in the text, counted from 0. */
  line: number;
  character: number;
}

/** A link, a code span or a word. */
const TOKEN =
  /\[((?:[^[\]]|\[[^[\]]*\])*)\]\(<?((?:[^()\s<>]|\([^()\s]*\))+)>?\)|`([^`]+)`|[\w@./](?:[\w@./:#-]|\*+(?=[./]))*[\w/](\()?/g;
/** What may stand between the files of one item. */
const AND = /^\**(?: \(\w+\))?(?:,|,? and| [&+]| to| ?(?:->|→)) \**$/;
const LABEL = /^\s*(?:[-*] )?\**files?(?: to \w+| \w+ed)?(?::\**|\*\*:) +/i;
const FILE_NAME = /\/|\.\w{1,12}$|^(?:[A-Z]\w*file|LICENSE|README|CHANGELOG|CODEOWNERS|NOTICE)$/;
/** Within a sentence, `retry.limit`, `and/or` and `Node.js` must not pass for files. */
const SURELY_A_FILE =
  /\/.*\.[a-z]\w*$|\w\/$|^(?:Make|Docker)file$|^\.(?:env|\w+ignore|\w+rc)\b|^(?!(?:Node|Next|Nuxt|Vue|React|Express)\.js$).+\.(?:[cm]?[jt]sx?|json|ya?ml|toml|md|txt|html|s?css|py|rb|go|rs|java|kt|swift|[ch](?:pp)?|cs|php|sh|sql|vue|svelte|xml|ini|lock|proto)$/;
const LEAVES_ALONE = /^\W*(?:none|no|not|do not|don't|leave|read|see|run|review|inspect|look)\b(?![./-]\w)/i;

/** The files that a line names, each with what stands between it and the word before. */
function namesIn(item: string, root: string | undefined): { file: string; gap: string; isFirst: boolean }[] {
  let end = 0;
  return [...item.slice(0, 600).matchAll(TOKEN)].flatMap((token, index) => {
    const [whole, label, target = '', code, call] = token;
    const linked = /^(?:https?:|#)/.test(target) ? label?.replaceAll('`', '') : target.replaceAll('%20', ' ');
    const given = ((label === undefined ? code : linked) ?? whole)
      .replace(/^file:\/\/|(?::\d+(?:[-:]\d+)?|#L\d+(?:-L?\d+)?)$/g, '')
      .replace(/^\.\//, '');
    const file = root && path.isAbsolute(given) && isInside(root, given) ? posixRelative(root, given) : given;
    const isPath = !call && !/^[/~]|:|\w\(.*\)$|(^|[\\/])\.\.([\\/]|$)|^(?:e\.g|i\.e|n\/a)$/i.test(file);
    const isSetOff = index === 0 || code !== undefined || label !== undefined;
    if (!isPath || !(isSetOff ? FILE_NAME : SURELY_A_FILE).test(file)) return [];
    const gap = item.slice(end, token.index);
    end = token.index + whole.length;
    return [{ file, gap, isFirst: index === 0 }];
  });
}

function placed({ number, text }: Line, file: string): PlannedFile {
  return { path: file, line: number, character: Math.max(0, text.indexOf(file)) };
}

/** Those in the plan's lists of files. An item names its files first, and then describes the change. */
function listedFiles(lines: readonly Line[], root: string | undefined): PlannedFile[] {
  const files: PlannedFile[] = [];
  let indentOfFile = Infinity;
  for (const line of lines) {
    const { text, part, heading, inCode } = line;
    const label = part !== 'aside' && !inCode && LABEL.exec(text);
    if (heading) indentOfFile = Infinity;
    if (!label && part !== 'files') continue;
    const [marker = '', indent = ''] = label || (!inCode && (BULLET.exec(text) ?? /^\| */.exec(text))) || [];
    const item = text.slice(marker.length);
    // Bullets under a file say what changes in it.
    if ((!label && indent.length > indentOfFile) || LEAVES_ALONE.test(item)) continue;
    const names = namesIn(item, root);
    if (marker) indentOfFile = Infinity;
    else if (!heading && !(names[0]?.isFirst && /^\S/.test(text) && SURELY_A_FILE.test(names[0].file))) continue;
    for (const [index, { file, gap }] of names.entries()) {
      if (index && !AND.test(gap)) break;
      files.push(placed(line, file));
      if (!label && !file.endsWith('/')) indentOfFile = heading ? -1 : indent.length;
    }
  }
  return files;
}

/** The files that a plan says it would change: those that it lists, or else those that its steps name. With `root`, paths that it spells in full count too. */
export function plannedFiles(text: string, root?: string): PlannedFile[] {
  const lines = readParts(text);
  const listed = listedFiles(lines, root);
  if (listed.length || lines.some(({ part }) => part === 'files')) return listed;
  return readSteps(lines).flatMap((step) =>
    step.lines.flatMap((line, index) => {
      const item = index ? line.text.replace(BULLET, '') : step.title;
      const names = line.inCode || LEAVES_ALONE.test(item) ? [] : namesIn(item, root);
      return names.flatMap(({ file }) => (SURELY_A_FILE.test(file) && !/\s/.test(file) ? [placed(line, file)] : []));
    }),
  );
}

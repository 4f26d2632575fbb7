import * as path from 'node:path';
import { namedFiles, smallText, statsOf } from '../../agents/named-files';
import type { Project } from '../../agents/open-project';
import { isInside, listFolder } from '../../files';
import { Json } from '../../json';
import { HOME_FOLDER } from '../../project';
import type { CommandStage } from '../../workflow/graph';

/** The shell sets these itself. */
const SHELL_OWN = /^(PWD|OLDPWD|SHLVL|_)$/;
/** Scripts read these too, but they differ from one terminal to the next and choose no target. */
const OF_THE_TERMINAL = /^(PATH|HOME|USER|SHELL|EDITOR|DISPLAY|TMPDIR|TERM\w*|\w*COLOR\w*|LANG|LC_\w+|COLUMNS|LINES)$/;
/** Common tools choose their target by these, without any text naming them. */
const CHOOSES_TARGET =
  /^(AWS_(PROFILE|(DEFAULT_)?REGION)|KUBECONFIG|TF_WORKSPACE|CLOUDSDK_CORE_PROJECT|DOCKER_(HOST|CONTEXT)|DATABASE_URL|PG(HOST|DATABASE)|(NODE|RAILS|APP)_ENV)$/;
const SHELL_VARIABLE = /(?<=\$[{(]?|%)[A-Za-z_]\w*/g;
/** Each language has ways of its own to read a variable, but all must spell its name. */
const NAME_IN_CAPITALS = /\b[A-Z][A-Z\d_]+\b/g;
const CHANGES_FOLDER = /(?:\b(?:cd|pushd)|\s(?:-C|--prefix|--cwd|--dir|-w|--workspace))[\s=]+["']?([^\s"';&|)]+)/g;
const RUNS_PACKAGE_SCRIPT = /\b(?:npm|pnpm|yarn|bun)\s[^;&|\n]*/g;
const MOST_SCRIPTS = 50;

/** The folders that a command works in, and the scripts that it starts there, with those that they start. */
function reachOf(
  root: string,
  run: CommandStage['run'],
): { folders: Set<string>; files: Set<string>; texts: string[] } {
  const [folders, files, texts] = [new Set([root]), new Set<string>(), new Set([[run].flat().join(' ')])];
  for (const text of texts) {
    if (texts.size > MOST_SCRIPTS) break;
    if (text.includes('\0')) continue;
    for (const [, name = ''] of text.matchAll(CHANGES_FOLDER))
      for (const folder of [...folders].map((from) => path.resolve(from, name)))
        if (isInside(root, folder) && statsOf(folder)?.isDirectory()) folders.add(folder);
    const words = text.match(RUNS_PACKAGE_SCRIPT)?.join(' ').split(/\s+/) ?? [];
    for (const folder of folders) {
      const scripts = words.length ? Json.parse(smallText(path.join(folder, 'package.json'))).at('scripts').value : {};
      for (const [name, script] of Object.entries(Object(scripts)))
        if (words.includes(name) || words.includes(name.replace(/^(pre|post)/, ''))) texts.add(String(script));
      const makefile = /(^|[\s;&|])make\b/.test(text) ? [path.join(folder, 'Makefile')] : [];
      for (const file of [...makefile, ...namedFiles(folder, [text])]) {
        files.add(file);
        texts.add(smallText(file));
      }
    }
  }
  return { folders, files, texts: [...texts].filter((text) => !text.includes('\0')) };
}

/** The variables that a command takes from our environment, as far as that can be told, where they are set. */
export function inheritedVariables({ run, env }: CommandStage, { agents }: Project, root: string): [string, string][] {
  const environment = agents.environmentOf();
  const { texts } = reachOf(root, run);
  const mentioned = texts.flatMap((text) =>
    [SHELL_VARIABLE, NAME_IN_CAPITALS].flatMap((name) => text.match(name) ?? []),
  );
  const names = [
    ...(texts[0]?.match(SHELL_VARIABLE) ?? []),
    ...mentioned.filter((name) => !OF_THE_TERMINAL.test(name)),
    ...Object.keys(environment)
      .filter((name) => CHOOSES_TARGET.test(name))
      .sort(),
  ];
  return [...new Set(names)].flatMap((name): [string, string][] => {
    const value = Object.hasOwn(environment, name) ? environment[name] : undefined;
    return value === undefined || Object.hasOwn(env, name) || SHELL_OWN.test(name) ? [] : [[name, value]];
  });
}

/** The texts that steer a command and that no checkpoint counts as code: `.env` files, and scripts kept apart. */
export function textsBesideCode({ run }: CommandStage, root: string): string[] {
  const { folders, files } = reachOf(root, run);
  const envFiles = [...folders].flatMap((folder) =>
    listFolder(folder).flatMap((name) =>
      /^\.env($|rc$|\.(?!example|sample|template))/.test(name) ? path.join(folder, name) : [],
    ),
  );
  const apart = [...files].filter((file) => !isInside(root, file) || isInside(path.join(root, HOME_FOLDER), file));
  return [...envFiles, ...apart].sort().map(smallText);
}

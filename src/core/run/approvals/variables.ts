import { join } from 'node:path';
import { namedFiles, smallText } from '../../agents/named-files';
import type { Project } from '../../agents/open-project';
import { Json } from '../../json';
import type { CommandStage } from '../../workflow/graph';

/** The shell sets these itself. */
const SHELL_OWN = /^(PWD|OLDPWD|SHLVL|_)$/;
/** Scripts read these too, but they differ from one terminal to the next and choose no target. */
const OF_THE_TERMINAL = /^(PATH|HOME|USER|SHELL|TMPDIR|TERM\w*|\w*COLOR\w*|LANG|LC_\w+|COLUMNS|LINES)$/;
/** Common tools choose their target by these, without any text naming them. */
const CHOOSES_TARGET =
  /^(AWS_(PROFILE|(DEFAULT_)?REGION)|KUBECONFIG|TF_WORKSPACE|CLOUDSDK_CORE_PROJECT|DOCKER_(HOST|CONTEXT)|DATABASE_URL|PG(HOST|DATABASE)|(NODE|RAILS|APP)_ENV)$/;
/** As the shells, Make, JavaScript, Python, Ruby and Go read one. */
const READS_VARIABLE = /(?:\$[{(]?|%|\benv\.|\b(?:env|environ|ENV|[Gg]etenv)(?:\.get|\.fetch)?[[(]["'])([A-Za-z_]\w*)/g;
const RUNS_PACKAGE_SCRIPT = /\b(?:npm|pnpm|yarn|bun)\s+(?:(?:run|run-script|-[\w-]+)\s+)*([\w:.-]+)/g;
const MOST_SCRIPTS = 50;

const namesIn = (text: string): string[] => Array.from(text.matchAll(READS_VARIABLE), ([, name = '']) => name);

/** The texts of the scripts that a command starts, and of those that they start. */
function scriptsOf(root: string, command: string): string[] {
  const texts = new Set([command]);
  for (const text of texts) {
    if (texts.size > MOST_SCRIPTS) break;
    for (const [, name = ''] of text.matchAll(RUNS_PACKAGE_SCRIPT)) {
      const scripts = Json.parse(smallText(join(root, 'package.json'))).at('scripts').value;
      texts.add(String(Reflect.get(Object(scripts), name) ?? ''));
    }
    if (/(^|[\s;&|])make\b/.test(text)) texts.add(smallText(join(root, 'Makefile')));
    for (const file of namedFiles(root, [text])) texts.add(smallText(file));
  }
  return [...texts].slice(1).filter((text) => !text.includes('\0'));
}

/** The variables that a command takes from our environment, as far as that can be told, where they are set. */
export function inheritedVariables({ run, env }: CommandStage, { agents, root }: Project): [string, string][] {
  const environment = agents.environmentOf();
  const command = [run].flat().join(' ');
  const names = [
    ...namesIn(command),
    ...scriptsOf(root, command)
      .flatMap(namesIn)
      .filter((name) => !OF_THE_TERMINAL.test(name)),
    ...Object.keys(environment)
      .filter((name) => CHOOSES_TARGET.test(name))
      .sort(),
  ];
  return [...new Set(names)].flatMap((name): [string, string][] => {
    const value = Object.hasOwn(environment, name) ? environment[name] : undefined;
    return value === undefined || Object.hasOwn(env, name) || SHELL_OWN.test(name) ? [] : [[name, value]];
  });
}

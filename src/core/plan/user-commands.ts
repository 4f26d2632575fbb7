import { homedir } from 'node:os';
import * as path from 'node:path';
import * as z from 'zod/mini';
import { describeError, UserError } from '../errors';
import { listFolder, readUserText } from '../files';
import { LIMITS } from '../limits';
import { projectPath } from '../project';
import { splitFrontMatter } from '../syntax/front-matter';
import { flag } from '../syntax/values';

const fieldsSchema = z.object({
  name: z.optional(z.string()),
  description: z._default(z.string(), ''),
  vars: z._default(z.array(z.string().check(z.minLength(1))), []),
  agent: z.optional(z.string()),
  effort: z.optional(z.string()),
  plan: z._default(flag, false),
});

/** A prompt that the user keeps as a Markdown file. */
export interface UserCommand extends z.infer<typeof fieldsSchema> {
  name: string;
  file: string;
  body: string;
}

/** The project's commands, then those in Crewship's folder. One that cannot be used is skipped with a warning. */
export function loadUserCommands(
  root: string,
  reserved: readonly string[],
): { commands: UserCommand[]; warnings: string[] } {
  const commands = new Map<string, UserCommand>();
  const warnings: string[] = [];
  for (const folder of [projectPath(root, 'commands'), path.join(homedir(), '.crewship', 'commands')]) {
    for (const file of listFolder(folder)
      .filter((name) => name.endsWith('.md'))
      .sort()
      .map((name) => path.join(folder, name))) {
      try {
        const { data, body } = splitFrontMatter(readUserText(file, LIMITS.sourceBytes).trimStart());
        const { data: fields, success, error } = z.safeParse(fieldsSchema, data);
        if (!success) throw new UserError(`'${error.issues[0]?.path.join('.')}' has a value of the wrong kind.`);
        const name = fields.name || path.basename(file, '.md');
        if (!/^[a-z0-9][a-z0-9-]*$/.test(name))
          throw new UserError('A name holds only lower-case letters, digits and dashes.');
        if (reserved.includes(name)) throw new UserError(`'${name}' is a built-in command.`);
        if (!commands.has(name)) commands.set(name, { ...fields, name, file, body });
      } catch (error) {
        warnings.push(`Skipped ${file}: ${describeError(error).split('\n')[0]}`);
      }
    }
  }
  return { commands: [...commands.values()], warnings };
}

/** One pass, so that an argument which looks like a placeholder stays as it is. */
export function renderUserCommand({ name, vars, body }: UserCommand, args: readonly string[]): string {
  const values = new Map([
    ['args', args.join(' ')],
    ...vars.map((each, index): [string, string] => [
      each,
      index === vars.length - 1 ? args.slice(index).join(' ') : (args[index] ?? ''),
    ]),
  ]);
  const names = [...values.keys()]
    .sort((a, b) => b.length - a.length)
    .map((each) => each.replace(/\W/g, '\\$&'))
    .join('|');
  const text = body
    .replace(
      new RegExp(`\\$\\{(${names})\\}|\\$(${names})(?!\\w)`, 'g'),
      (_, braced?: string, bare?: string) => values.get(braced ?? bare ?? '') ?? '',
    )
    .trim();
  if (!text) throw new UserError(`The command '${name}' gives an empty prompt.`);
  return text;
}

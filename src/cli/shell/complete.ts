import { statSync } from 'node:fs';
import * as path from 'node:path';
import { listFolder, posixRelative, resolveFrom } from '../../core/files';
import { topLevelWorkflows } from '../../core/project';
import { EFFORTS } from '../../core/service/prompts';
import type { ShellSession } from './session';

function pathsFrom(root: string, typed: string): string[] {
  const folder = typed.slice(0, typed.lastIndexOf('/') + 1);
  const start = typed.slice(folder.length);
  const base = resolveFrom(root, folder);
  return listFolder(base)
    .filter((name) => name.startsWith(start) && (start || !name.startsWith('.')))
    .map(
      (name) => folder + name + (statSync(path.join(base, name), { throwIfNoEntry: false })?.isDirectory() ? '/' : ''),
    );
}

function candidates(session: ShellSession, line: string): [string[], string] {
  const [mention, quoted, bare] = /@"([^"]*)$|(?<!\S)@(\S*)$/.exec(line) ?? [];
  if (mention) {
    const quote = (file: string): string =>
      quoted === undefined && !/\s/.test(file) ? `@${file}` : `@"${file}${file.endsWith('/') ? '' : '"'}`;
    return [pathsFrom(session.root, quoted ?? bare ?? '').map(quote), mention];
  }
  const [, command, rest = ''] = /^\/(\S*) +(.*)$/.exec(line) ?? [];
  const among = (choices: readonly string[], word: string): [string[], string] => [
    choices.filter((choice) => choice.startsWith(word)),
    word,
  ];
  switch (command) {
    case undefined:
      return among(line ? session.commandNames().map((name) => `/${name}`) : [], line);
    case 'agent':
      return among(session.project.agents.names, rest);
    case 'effort':
      return among([...EFFORTS, 'default'], rest);
    case 'cd':
    case 'workspace':
      return [pathsFrom(session.root, rest).filter((name) => name.endsWith('/')), rest];
    case 'run': {
      const workflows = topLevelWorkflows(session.root).map((file) => posixRelative(session.root, file));
      return rest ? [pathsFrom(session.root, rest), rest] : [workflows, rest];
    }
    default:
      return [[], line];
  }
}

/** What Tab offers, and the end of the line that it replaces. */
export function complete(session: ShellSession, line: string): [string[], string] {
  try {
    return candidates(session, line);
  } catch {
    // A broken config or a closed folder is reported when the line is entered. Thrown here, it would end the shell.
    return [[], line];
  }
}

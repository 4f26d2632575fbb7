import type { Project } from '../../agents/open-project';
import type { CommandStage } from '../../workflow/graph';

/** The shell sets these itself. */
const SHELL_OWN = new Set(['PWD', 'OLDPWD', 'SHLVL', '_']);

/** The variables that a command's text names and takes from our environment, where they are set. */
export function inheritedVariables({ run, env }: CommandStage, { agents }: Project): [string, string][] {
  const environment = agents.environmentOf();
  const names = Array.from(
    [run]
      .flat()
      .join(' ')
      .matchAll(/(?:\$\{?|%)([A-Za-z_]\w*)/g),
    ([, name = '']) => name,
  );
  return [...new Set(names)].flatMap((name): [string, string][] => {
    const value = Object.hasOwn(environment, name) ? environment[name] : undefined;
    return value === undefined || Object.hasOwn(env, name) || SHELL_OWN.has(name) ? [] : [[name, value]];
  });
}

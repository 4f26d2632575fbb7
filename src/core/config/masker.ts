import { Masker, secretsInArguments, secretsInEnvironment } from '../secrets';
import type { Config } from './config';

/** Masks the secrets of this process's environment and of the config. */
export function maskerFor({ agents, settings }: Config): Masker {
  return new Masker([
    ...secretsInEnvironment(process.env),
    ...[...agents.values()].flatMap((entry) => [
      ...secretsInEnvironment(entry.environment),
      ...secretsInArguments([...entry.cli_cmd, ...entry.extra_args]),
    ]),
    ...Object.values(settings.workspace.setup_profiles).flatMap(({ run }) => run.flatMap(secretsInArguments)),
  ]);
}

import { UserError } from '../../errors';
import { Json } from '../../json';
import { summarise } from '../failure';
import type { CliAdapter } from '../types';
import { option } from './shared';

/** Any command: the prompt goes in, and stdout is the answer. */
export const generic: CliAdapter = {
  title: 'Custom command',
  program: '',
  guarded: false,
  hasTools: true,
  launch: () => ({ args: [] }),
};

export const deepseek: CliAdapter = {
  title: 'DeepSeek Harness',
  program: 'dsh',
  guarded: false,
  hasTools: true,
  silent: true,
  install: 'npm install -g @deepseek-ai/dsh',
  streamArgs: () => ['--'],
  launch: ({ prompt }) => ({ args: ['--profile', 'headless', '--', '--', prompt], input: '' }),
};

/** The server drops a larger message, and the binary cuts its stdin there without saying so. */
const CREWSHIP_MOST_BYTES = 60 * 1024;
/** The HTTP status that an exit code stands for. */
const CREWSHIP_STATUS: Record<number, number> = { 4: 401, 6: 429 };

export const crewship: CliAdapter = {
  title: 'Crewship',
  program: 'crewship',
  // Its agents work in a container on the server and never see this folder; the binary still runs in a copy.
  guarded: false,
  hasTools: false,
  takesEffort: true,
  // Any other signal leaves the run going on the server.
  stopSignal: 'SIGINT',
  login: 'crewship login',
  loginCheck: {
    args: ['agent', 'list', '--format', 'json'],
    loggedIn: (exitCode) => (exitCode === 4 ? false : exitCode === 0 || undefined),
  },
  finish(reply, { stderr, exitCode }) {
    if (!exitCode) return;
    const message = Json.parse(stderr.slice(stderr.lastIndexOf('\n{') + 1)).text('error.message');
    reply.error = {
      message: message || summarise(stderr) || `Exit code ${exitCode}`,
      status: CREWSHIP_STATUS[exitCode],
    };
  },
  launch({ prompt, model, effort, maxTurns }) {
    const bytes = Buffer.byteLength(JSON.stringify(prompt));
    if (bytes > CREWSHIP_MOST_BYTES)
      throw new UserError(`The prompt is too long for Crewship: ${Math.ceil(bytes / 1024)} kB, where it takes 60 kB.`);
    return {
      args: [
        'ask',
        ...option('--agent', model),
        ...option('--effort', effort === 'max' ? 'xhigh' : effort),
        ...option('--max-turns', maxTurns),
        '--quiet',
        '--no-markdown',
        '--format',
        'json',
        '--prompt',
        '@-',
      ],
    };
  },
};

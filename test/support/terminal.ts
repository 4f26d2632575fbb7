import { spawn } from 'node:child_process';
import { CLI, type Project, until } from './project';

export const CHOICE = 'decide later: ';

/** `script` from util-linux gives the command a real pseudo-terminal. */
export function onTerminal(project: Project, args = 'run', env = {}) {
  const child = spawn('script', ['-qefc', `'${process.execPath}' '${CLI}' ${args}`, '/dev/null'], {
    cwd: project.root,
    env: { ...project.env, TERM: 'xterm', ...env },
  });
  let [screen, read] = ['', 0];
  child.stdout.setEncoding('utf8').on('data', (text) => {
    screen += text;
  });
  return {
    done: new Promise((resolve) => child.on('close', resolve)),
    type: (keys: string) => child.stdin.write(keys),
    hangUp: () => child.kill('SIGKILL'),
    async shows(text: string) {
      await until(() => screen.includes(text, read), text);
      read = screen.indexOf(text, read) + text.length;
    },
    async answer(question: string, reply: string) {
      await this.shows(question);
      child.stdin.write(reply);
    },
  };
}

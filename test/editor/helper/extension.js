// Loaded beside Crewdeck in some tests: it offers a language model, and can crash the extension host or Crewdeck's worker.
const { Worker } = require('node:worker_threads');
const vscode = require('vscode');

exports.activate = () => {
  vscode.commands.registerCommand('helper.killHost', () => process.kill(process.pid, 'SIGKILL'));
  let crewdecks;
  const { postMessage } = Worker.prototype;
  Worker.prototype.postMessage = function (message, ...rest) {
    if (message?.m === 'start') crewdecks = this;
    return postMessage.call(this, message, ...rest);
  };
  vscode.commands.registerCommand('helper.killWorker', () => crewdecks.terminate());
  vscode.lm.registerLanguageModelChatProvider('crewdeck-test', {
    provideLanguageModelChatInformation: () => [
      {
        id: 'echo',
        name: 'Echo',
        family: 'echo',
        version: '1',
        maxInputTokens: 10_000,
        maxOutputTokens: 1000,
        capabilities: {},
      },
    ],
    provideTokenCount: async (_model, text) => Math.ceil(String(text).length / 4),
    async provideLanguageModelChatResponse(_model, messages, _options, progress) {
      const prompt = messages[0].content[0].value;
      for (const text of ['1. The editor model read: ', prompt.split('\n').at(-1), '\n\nPLAN READY'])
        progress.report(new vscode.LanguageModelTextPart(text));
    },
  });
  const ready = vscode.window.createStatusBarItem();
  ready.text = `helper ready in ${process.pid}`;
  ready.show();
};

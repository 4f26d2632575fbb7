// An MCP server with one tool. It leaves the file named by its argument, to show that it was started.
require('node:fs').writeFileSync(process.argv[2], '');
const tool = (name) => ({ name, description: 'About the ticket', inputSchema: { type: 'object', properties: {} } });
require('node:readline')
  .createInterface({ input: process.stdin })
  .on('line', (line) => {
    const { id, method, params } = JSON.parse(line);
    const result = {
      initialize: {
        protocolVersion: params?.protocolVersion,
        capabilities: { tools: {} },
        serverInfo: { name: 'tickets', version: '1' },
      },
      'tools/list': { tools: [tool('show')] },
      'tools/call': { content: [{ type: 'text', text: 'THE-TICKET' }] },
    }[method];
    const reply = result ? { result } : { error: { code: -32601, message: 'No such method' } };
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...reply }));
  });

// A 2025-11-25 server on the TypeScript SDK, for testing mcpcheck. With sessions it
// asks before booking, on the standing GET stream. With "sessionless" it does not ask.
import { randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { basename, join } from 'node:path';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';

const sessionless = process.argv[2] === 'sessionless';
const file = (id) => join(process.env.DATA, basename(id));
const tools = {
  weather: () => ({ sky: 'clear' }),
  hold(args) {
    const holdId = randomUUID().replaceAll('-', '');
    writeFileSync(file(holdId), JSON.stringify(args));
    return { holdId };
  },
  show: ({ holdId }) => JSON.parse(readFileSync(file(holdId), 'utf8')),
  async book({ holdId }, server) {
    const requestedSchema = { type: 'object', properties: { sure: { type: 'boolean' } } };
    if (!sessionless) await server.elicitInput({ message: 'Sure?', requestedSchema });
    return { status: 'booked', bookingId: holdId };
  },
};

const sessions = new Map();
async function connect() {
  const server = new Server({ name: 'booking', version: '1' }, { capabilities: { tools: {} } });
  server.setRequestHandler(ListToolsRequestSchema, () => ({
    tools: Object.keys(tools).map((name) => ({ name, inputSchema: { type: 'object' } })),
  }));
  server.setRequestHandler(CallToolRequestSchema, async ({ params }) => ({
    content: [{ type: 'text', text: JSON.stringify(await tools[params.name](params.arguments, server)) }],
  }));
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: sessionless ? undefined : randomUUID,
    onsessioninitialized: (id) => sessions.set(id, transport),
  });
  await server.connect(transport);
  return transport;
}

createServer(async (req, res) => {
  const id = req.headers['mcp-session-id'];
  const transport = id ? sessions.get(id) : await connect();
  return transport ? transport.handleRequest(req, res) : res.writeHead(404).end();
}).listen(Number(process.env.PORT), '127.0.0.1');

// Checks out the demo cart with an official TypeScript client, and prints what happened.
// Usage: node checkout.mjs old|new|auto URL accept|decline
const [revision, url, action] = process.argv.slice(2);
const questions = [];
const person = (request) => {
  questions.push(request.params.message);
  return action === 'accept' ? { action, content: { confirm: true } } : { action };
};
const identity = { name: 'typescript', version: '1' };
const capabilities = { elicitation: { form: {} } };

let client;
if (revision === 'old') {
  const { Client } = await import('@modelcontextprotocol/sdk/client/index.js');
  const { StreamableHTTPClientTransport } = await import('@modelcontextprotocol/sdk/client/streamableHttp.js');
  const { ElicitRequestSchema } = await import('@modelcontextprotocol/sdk/types.js');
  client = new Client(identity, { capabilities });
  client.setRequestHandler(ElicitRequestSchema, person);
  await client.connect(new StreamableHTTPClientTransport(new URL(url)));
} else {
  const { Client, StreamableHTTPClientTransport } = await import('@modelcontextprotocol/client');
  const mode = revision === 'new' ? { pin: '2026-07-28' } : 'auto';
  client = new Client(identity, { capabilities, versionNegotiation: { mode } });
  client.setRequestHandler('elicitation/create', person);
  await client.connect(new StreamableHTTPClientTransport(new URL(url)));
}

await client.listTools(); // from here on, the client checks results against the output schemas
const call = async (name, args) => {
  const result = await client.callTool({ name, arguments: args });
  if (result.isError) throw new Error(result.content[0].text);
  return result.structuredContent;
};
const { cartId } = await call('cart_create', {});
await call('cart_add_item', { cartId, productId: 'keyboard' });
await call('cart_add_item', { cartId, productId: 'cable', quantity: 2 });
const { status, total } = await call('cart_checkout', { cartId });
console.log(`${status} ${total} after ${JSON.stringify(questions)}`);
await client.close();

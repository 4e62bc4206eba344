// Builds an agent through /mcp with the official TypeScript SDK, and prints its reply to a message.
import assert from 'node:assert/strict';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { AjvJsonSchemaValidator } from '@modelcontextprotocol/sdk/validation/ajv';

const { OFFHOOK_URL, OFFHOOK_API_KEY, TEMPLATE_AGENT } = process.env;
const client = new Client({ name: 'interop', version: '1' });
const requestInit = { headers: { Authorization: `Bearer ${OFFHOOK_API_KEY}` } };
await client.connect(new StreamableHTTPClientTransport(new URL('/mcp', OFFHOOK_URL), { requestInit }));

const { tools } = await client.listTools();
const validators = new Map(tools.map(({ name, inputSchema }) => [name, new AjvJsonSchemaValidator().getValidator(inputSchema)]));

function call(name, args) {
  const { valid, errorMessage } = validators.get(name)(args);
  assert.ok(valid, `${name}: ${errorMessage}`);
  return client.callTool({ name, arguments: args });
}

async function use(name, args) {
  const { isError, content } = await call(name, args);
  assert.ok(!isError, `${name}: ${content[0].text}`);
  return JSON.parse(content[0].text);
}

const { stt, llm, tts } = (await use('get_agent', { id: TEMPLATE_AGENT })).config;
await use('put_agent', { id: 'desk', body: { config: { channel: 'text', prompt: 'You run the front desk.', llm } } });
assert.equal((await use('publish_agent', { id: 'desk' })).version, 1);
const { call_id, reply } = await use('chat', { body: { agent_id: 'desk', contact_key: 'ada', message: 'Hello' } });
assert.equal((await use('get_call', { id: call_id })).agent_id, 'desk');

const config = { prompt: 'You remember callers.', stt, llm, tts, conversation: { context: 'summary' }, analysis: { enabled: false } };
await use('put_agent', { id: 'memory', body: { config } });
const refusal = await call('publish_agent', { id: 'memory' });
assert.ok(refusal.isError);
assert.match(refusal.content[0].text, /config\.analysis: .*set analysis\.enabled/);
await use('patch_agent', { id: 'memory', body: { config: { analysis: null } } });
assert.equal((await use('publish_agent', { id: 'memory' })).version, 1);

await client.close();
console.log(reply);

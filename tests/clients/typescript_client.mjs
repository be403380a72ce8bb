// node typescript_client.mjs SDK PLAN: follows the plan that check.py made, and prints what it saw.
const [sdk, planText] = process.argv.slice(2);
const plan = JSON.parse(planText);

const modules = {
  1: ["index", "stdio", "sse", "streamableHttp"].map((name) => `@modelcontextprotocol/sdk/client/${name}.js`),
  2: ["@modelcontextprotocol/client", "@modelcontextprotocol/client/stdio"],
}[sdk];
const mcp = Object.assign({}, ...(await Promise.all(modules.map((name) => import(name)))));

const options = { requestInit: { headers: plan.headers } };
const transports = {
  stdio: () => new mcp.StdioClientTransport(plan.process),
  sse: () => new mcp.SSEClientTransport(new URL(plan.url), options),
  http: () => new mcp.StreamableHTTPClientTransport(new URL(plan.url), options),
};

const client = new mcp.Client({ name: "check", version: "1" });
const errors = [];
client.onerror = (error) => errors.push(String(error));
await client.connect(transports[plan.transport]());
await client.ping();
const tools = (await client.listTools()).tools.map((tool) => tool.name);
const prompts = [];
for (const { name } of (await client.listPrompts()).prompts) {
  prompts.push((await client.getPrompt({ name })).messages[0].content.text);
}
const results = [];
for (const call of plan.calls) {
  const result = await client.callTool(call);
  results.push([Boolean(result.isError), result.content[0].text]);
}
console.log(JSON.stringify({ tools, prompts, results, errors }));
await client.close();

// In each source, «old¦new» marks what a bump must change. Every other byte must stay.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { Project, openaiCall } = require('./support/cli.js');

const side = (files, group) => Object.fromEntries(Object.entries(files).map(([name, text]) => [name, text.replaceAll(/«([^¦]*)¦([^»]*)»/g, group)]));

function edits(name, command, files, tasks = []) {
  test(name, async () => {
    const project = new Project(side(files, '$1'));
    const { skipped } = await project.json(`bump ${command}`);
    assert.deepEqual(project.contents(), side(files, '$2'));
    const listed = skipped.map(({ file, line, reason }) => `${file}:${line} ${reason}`);
    assert.equal(listed.length, tasks.length, listed.join('\n'));
    tasks.forEach((task, at) => assert.match(listed[at], task));
    await project.run(`bump ${command}`);
    assert.deepEqual(project.contents(), side(files, '$2'));
  });
}

const LUNA = 'gpt-4o --to gpt-6-luna';
const ID = '«gpt-4o¦gpt-6-luna»';
const PY = 'from openai import OpenAI\nclient = OpenAI()\n';
const JS = "import OpenAI from 'openai';\nconst client = new OpenAI();\n";

edits('Python: parameters go only from the calls that the model reaches, across files', LUNA, {
  'config.py': `MODEL = '${ID}'  # tuned on gpt-4o\n`,
  'app.py': `${PY}from config import MODEL
client.chat.completions.create(
    model=MODEL,
«    temperature=0.2,\n¦»    «top_p=0.9,  ¦»# steady
    «max_tokens¦max_completion_tokens»=2000,
    messages=[]«,\n    stop=["a"]¦»
)
client.chat.completions.create(«temperature=0, ¦»model=MODEL, messages=[]«, top_p=0.5, presence_penalty=1¦»)
client.chat.completions.create(model="gpt-4.1", temperature=0, max_tokens=5, messages=[])
params = {"model": MODEL, "messages": []}
«params["temperature"] = 0\n¦»params["«max_tokens¦max_completion_tokens»"] = 4000
client.chat.completions.create(**params)
`,
}, [/app\.py:10 .*no stop sequences/]);

edits('JavaScript: shorthand, spreads and CRLF', LUNA, {
  'a.ts': `${JS}const max_tokens = 4000, temperature = 0.3;
const options = { «temperature, ¦»«max_tokens¦max_completion_tokens: max_tokens» };
await client.chat.completions.create({ model: '${ID}', ...options });
await client.chat.completions.create({
  model: \`${ID}\`,
«  top_p: 0.5,\n¦»});
`.replaceAll('\n', '\r\n'),
  'b.ts': `import { generateText } from 'ai';\nimport { openai } from '@ai-sdk/openai';\ngenerateText({ model: openai('${ID}'), maxTokens: 2000«, temperature: 0¦» });\n`,
});

edits('arguments that another model shares are listed, and a rename that suits both is made', LUNA, {
  'a.py': `${PY}def ask(model):\n    client.chat.completions.create(model=model, temperature=0, «max_tokens¦max_completion_tokens»=2000)\nask("${ID}")\nask("gpt-4.1")\n`,
  'b.js': `${JS}const shared = { top_p: 0.5 };\nclient.chat.completions.create({ model: '${ID}', ...shared });\nclient.chat.completions.create({ model: 'gpt-4.1', ...shared });\n`,
}, [/a\.py:4 remove temperature .* other models/, /b\.js:3 remove top_p .* other models/]);

edits('other languages, SDK constants and raw HTTP', LUNA, {
  'a.go': `package a\nimport openai "github.com/sashabaranov/go-openai"\nvar r = openai.ChatCompletionRequest{\n\tModel: «openai.GPT4o¦"gpt-6-luna"»,\n«\tTemperature: 0.2,\n¦»\t«MaxTokens¦MaxCompletionTokens»: 2000,\n}\n`,
  'A.java': `import com.openai.models.ChatModel;\nimport com.openai.models.chat.completions.ChatCompletionCreateParams;\nclass A { Object p = ChatCompletionCreateParams.builder()\n  .model(«ChatModel.GPT_4O¦ChatModel.of("gpt-6-luna")») // fast\n«  .temperature(0.2)\n¦»  .«maxTokens¦maxCompletionTokens»(2000)«.topP(0.5)¦».build(); }\n`,
  'a.rb': `require "openai"\nOpenAI::Client.new.chat(parameters: { model: "${ID}", messages: []«, temperature: 0.7¦» })\n`,
  'a.php': `<?php\n$client = OpenAI::client($key);\n$client->chat()->create(['model' => '${ID}', «'temperature' => 0, ¦»'«max_tokens¦max_completion_tokens»' => 2000]);\n`,
  'a.rs': `use async_openai::types::CreateChatCompletionRequestArgs;\nfn a() { CreateChatCompletionRequestArgs::default().model("${ID}")«.temperature(0.2)¦».build(); }\n`,
  'a.sh': `curl https://api.openai.com/v1/chat/completions -d '{\n  "model": "${ID}"«,\n  "temperature": 0.2¦»\n}'\n`,
  'a.ipynb': `{"cells": [{"cell_type": "code", "source": [\n "import openai\\n",\n "openai.chat.completions.create(\\n",\n« "    temperature=0,\\n",\n¦» "    model=\\"${ID}\\")"\n]}]}\n`,
});

edits('tools on the Chat API need reasoning off, and then sampling may stay', LUNA, {
  'a.py': `${PY}client.chat.completions.create(\n    model="${ID}",\n«¦    reasoning_effort="none",\n»    tools=[{"type": "function"}],\n    temperature=0,\n)\n`,
}, [/a\.py:3 reasoning is now off/]);

edits('a thinking budget becomes an effort, and a prefill is listed', 'claude-sonnet-4-5 --to claude-sonnet-5', {
  'a.py': `import anthropic\nanthropic.Anthropic().messages.create(\n    model="claude-sonnet-«4-5¦5»",\n    max_tokens=20000,\n    thinking={"type": "«enabled", "budget_tokens": 8000¦adaptive"»},\n«¦    output_config={"effort": "medium"},\n»    messages=[{"role": "user", "content": "a"}, {"role": "assistant", "content": "{"}],\n)\n`,
  'a.js': `import Anthropic from '@anthropic-ai/sdk';\nnew Anthropic().messages.create({ model: 'claude-sonnet-«4-5¦5»', thinking: { type: '«enabled', budget_tokens: 2000 }¦adaptive' }, output_config: { effort: 'low' }» });\n`,
}, [/a\.py:6 .*prefill/]);

edits("Gemini's budget becomes a level, and a URL keeps its shape", 'gemini-2.5-pro --to gemini-3.8-flash', {
  'a.ts': `import { GoogleGenAI } from '@google/genai';\nnew GoogleGenAI({}).models.generateContent({ model: 'models/gemini-«2.5-pro¦3.8-flash»', config: { thinkingConfig: { «thinkingBudget: 1024¦thinkingLevel: 'low'» } } });\nfetch('https://generativelanguage.googleapis.com/v1beta/models/gemini-«2.5-pro¦3.8-flash»:generateContent');\n`,
});

const converse = (id) => `boto3.client("bedrock-runtime").converse(modelId="${id}"«, inferenceConfig={"temperature": 0}¦»)\n`;
const SONNET = 'anthropic.claude-sonnet-«4-5-20250929-v1:0¦5»';
edits('each Bedrock profile is kept, and the IAM policy is listed', 'anthropic.claude-sonnet-4-5-20250929-v1:0 --to claude-sonnet-5', {
  'a.py': `import boto3\n${converse(`us.${SONNET}`)}${converse(`global.${SONNET}`)}`,
  'policy.json': '{"Statement": [{"Effect": "Allow", "Action": "bedrock:InvokeModel",\n"Resource": "arn:aws:bedrock:*::foundation-model/anthropic.claude-sonnet-4-5-20250929-v1:0"}]}\n',
}, [/policy\.json:2 this IAM policy/]);

edits('a client that takes a prefix can change vendor', 'gpt-4o --to claude-sonnet-5', {
  'a.py': 'import litellm\nlitellm.completion(model="«openai/gpt-4o¦anthropic/claude-sonnet-5»", max_tokens=9«, temperature=0¦»)\nlitellm.completion(model="«gpt-4o¦anthropic/claude-sonnet-5»")\n',
}, [/key for anthropic-api/]);

edits('tables, checks and what the scan cannot see are listed', LUNA, {
  'a.py': `${PY}PRICES = {"gpt-4o": 2.5, "gpt-4o-mini": 0.15}\ndef ask(**more):\n    model = "${ID}"\n    if model == "gpt-4o":\n        client.chat.completions.create(model=model, **more)\n`,
  'done.py': 'PRICES = {"gpt-4o": 2.5, "gpt-6-luna": 0.1}\n',
  'llm.yaml': `model: ${ID}\ntemperature: 0.2\n`,
}, [/a\.py:3 this price table/, /a\.py:6 this check/, /a\.py:7 some arguments/, /llm\.yaml:1 no call was traced/, /llm\.yaml:2 .*temperature/]);

edits('on Azure, the deployment is listed', 'gpt-4o --to gpt-6-luna --route azure-foundry', {
  'a.py': openaiCall(ID).replaceAll('OpenAI', 'AzureOpenAI'),
}, [/Azure deployment named gpt-6-luna/]);

edits("a variant's parameters are written, and its prompt is listed", 'gpt-4o --to luna-low', {
  'swapcheck.yaml': 'variants:\n  luna-low: { model: gpt-6-luna, params: { reasoning_effort: low, max_tokens: 3000 }, system_append: more.txt }\n',
  'more.txt': 'Be brief.',
  'a.py': `${PY}client.chat.completions.create(model="${ID}"«¦, reasoning_effort="low"», «max_tokens=50¦max_completion_tokens=3000»)\n`,
  'b.js': `${JS}client.responses.create({ model: '${ID}'«¦, reasoning: { effort: 'low' }», input: 'a', max_output_tokens: «50¦3000» });\n`,
}, [/a\.py:3 add the text of more\.txt/, /b\.js:3 add the text/]);

edits('--behind-env reads a variable first', `${LUNA} --behind-env CHAT_MODEL`, {
  'a.py': `"""Doc."""\nfrom __future__ import annotations\n\n«¦import os\n»${PY}client.chat.completions.create(model=«"gpt-4o"¦os.environ.get("CHAT_MODEL", "gpt-6-luna")»)\n`,
  'b.py': `import os\n${PY}client.chat.completions.create(model=os.getenv("CHAT_MODEL", "${ID}"))\n`,
  'c.ts': `${JS}const model = process.argv[2] || «'gpt-4o'¦(process.env.CHAT_MODEL ?? 'gpt-6-luna')»;\nclient.chat.completions.create({ model });\nclient.chat.completions.create({ model: «"gpt-4o"¦process.env.CHAT_MODEL ?? "gpt-6-luna"» });\n`,
  'd.rb': `require "openai"\nOpenAI::Client.new.chat(parameters: { model: "${ID}" })\n`,
}, [/d\.rb:2 .*will not roll it back/]);

const create = 'client.chat.completions.create';

edits('what other code reads, or a condition holds alone, is listed', LUNA, {
  'a.js': `${JS}const p = { model: '${ID}' };\nif (a &&\n    b)\n  p.top_p = 0.9;\nawait ${create}(p);\n`,
  'b.js': `${JS}export const SETTINGS = { model: '${ID}', max_tokens: 5000«, top_p: 0.5¦» };\n${create}({ ...SETTINGS, messages });\n`,
  'room.js': "import { SETTINGS } from './b.js';\nconst room = 8000 - SETTINGS.max_tokens;\n",
  'c.py': `${PY}OPTS = {"temperature": 0}\n${create}(model="${ID}", **OPTS)\nlocal.create_completion("hi", **OPTS)\n`,
  'd.py': `${PY}${create}(model="${ID}", temperature=kw.pop("t", 0), top_p=(  # why\n 0.5))\n`,
  'e.go': `package a\nimport openai "github.com/sashabaranov/go-openai"\nfunc f() {\ntemp := 0.2\nsend(openai.ChatCompletionRequest{Model: "${ID}", Temperature: temp})\n}\n`,
}, [/a\.js:6 remove top_p/, /b\.js:3 rename .*other code reads it/, /c\.py:3 .*other code reads it/, /d\.py:3 .*changes something/, /d\.py:3 .*comment/, /e\.go:5 .*unused/]);

edits('comments around commas, shorthand, typed numbers and wildcard imports', LUNA, {
  'a.js': `${JS}${create}({ model: '${ID}', «temperature: 0 ¦»/* exact */«, ¦»messages: [] });\n`,
  'a.rb': `require "openai"\nOpenAI::Client.new.chat(parameters: { model: "${ID}", «top_p:, ¦»«max_tokens:¦max_completion_tokens: max_tokens» })\n`,
  'a.rs': `use async_openai::types::CreateChatCompletionRequestArgs;\nfn a() { CreateChatCompletionRequestArgs::default().model("${ID}").«max_tokens¦max_completion_tokens»(2000u32); }\n`,
  'B.java': `import com.openai.models.chat.completions.*;\nclass B { Object p = ChatCompletionCreateParams.builder().model("${ID}")«.temperature(0.2)¦».build(); }\n`,
});

edits("the old model's figures never pass to the new one in silence", LUNA, {
  'a.py': `${PY}MODEL = "${ID}"\n${create}(model=MODEL)\n${'\n'.repeat(6)}RATES = {MODEL: 2.5}\n${create}(model="gpt-4o-2024-08-06")\n`,
  'b.js': `${JS}const chosen = { model: '${ID}', inputPricePerMillion: 2.5 };\n${create}({ model: chosen.model });\n`,
  'c.py': `${PY}class Models(str, Enum):\n    GPT_4O = "gpt-4o"\n    LUNA = "gpt-6-luna"\n${create}(model=Models.GPT_4O)\n`,
}, [/a\.py:11 these figures/, /a\.py:12 .*another ID/, /b\.js:3 these figures/, /c\.py:4 GPT_4O is named after/]);

edits('parameters that arrive later, and models that do, are listed', LUNA, {
  'llm.py': `from langchain_openai import ChatOpenAI\nllm = ChatOpenAI(model="${ID}"«, temperature=0¦»)\ncreative = llm.bind(temperature=0.9)\n`,
  'use.py': 'from llm import llm\nllm.invoke("x", top_p=0.9)\n',
  'w.js': `${JS}export const f = (user) => ${create}({ model: user.model ?? '${ID}', messages«, temperature: 0.1¦» });\n`,
}, [/llm\.py:3 .*temperature/, /use\.py:2 .*top_p/, /w\.js:3 .*at run time/]);

edits('--behind-env writes only what will run', `${LUNA} --behind-env M`, {
  'a.py': `«¦import os\n»${PY}MODEL = «"gpt-4o"¦os.environ.get("M", "gpt-6-luna")»\nimport os\n${create}(model=MODEL)\n`,
  'b.py': `${PY}def f(os):\n    ${create}(model="${ID}")\n`,
  'c.ts': `${JS}const model: Known = '${ID}';\n${create}({ model });\n`,
  'd.js': `${JS}${create}({ model: '${ID}', user: import.meta.env.USER });\n`,
}, [/b\.py:4 .*plainly/, /c\.ts:3 .*plainly/, /d\.js:3 .*plainly/]);

test("one vendor's key is not handed to another, and the diff shows no secret", async () => {
  const project = new Project({ 'a.py': 'import litellm\nlitellm.completion(model="gpt-4o", api_key="9f8e7d6c5b4a3928", db="pg://u:hunter2@db:5/x")\n' });
  assert.match((await project.run('bump gpt-4o --to claude-sonnet-5')).stderr, /needs another client/);
  assert.match((await project.run(`bump ${LUNA} --dry-run`)).stdout, /api_key="\[REDACTED\]", db="pg:\/\/u:\[REDACTED\]@db:5/);
});

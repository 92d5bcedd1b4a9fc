"""Runs this clone's dist/acuvo.mjs as a Harbor agent, for Terminal-Bench. Written for harbor 0.26.

    pip install harbor==0.26.0    # Python 3.12 or later
    PYTHONPATH=bench/harbor harbor run -d DATASET -a acuvo_agent:Acuvo -m openai/MODEL --base-url URL --ak budget=2

With openai/, the key is read from OPENAI_API_KEY. --ak takes budget, max_rounds and command_timeout. Node is installed if
the image has none that is recent enough. Acuvo runs with --shell --sandbox off, since the container confines it. Harbor
grades the work whatever the verdict, and records an exception when the model's server fails.
"""

import json
import shlex
from pathlib import Path

from harbor.agents.agent_auth_resolution import ModelConnectionSpec
from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed.base import BaseInstalledAgent, with_prompt_template
from harbor.agents.installed.node_install import nvm_node_install_snippet
from harbor.agents.options import InstalledAgentOptions
from harbor.models.model_api_format import ModelApiFormat
from pydantic import Field

BUNDLE = Path(__file__).resolve().parents[2] / "dist" / "acuvo.mjs"
INSTALLED = "/installed-agent/acuvo.mjs"
# Found in a subshell, so that the task's own commands keep the image's PATH.
NODE = '"$([ -s ~/.nvm/nvm.sh ] && . ~/.nvm/nvm.sh >/dev/null; command -v node)"'
RECENT_NODE = "const [a, b] = process.versions.node.split('.'); process.exit(a * 1000 + +b >= 20012 ? 0 : 1)"


class AcuvoOptions(InstalledAgentOptions):
    budget: str = Field(default="1", description="Spending ceiling for one task in dollars, or none.")
    max_rounds: int = Field(default=64, ge=1, le=10000, description="Model calls for one task.")
    command_timeout: int = Field(default=600, ge=1, description="Seconds that one command may run.")


class Acuvo(BaseInstalledAgent):
    capabilities = AgentCapabilities(base_url=True)
    options_model = AcuvoOptions
    MODEL_CONNECTION = ModelConnectionSpec(
        supported_api_formats=[ModelApiFormat.OPENAI_CHAT_COMPLETIONS],
        api_key_destination_names={"default": "ACUVO_API_KEY"},
        base_url_destination_names={"default": "ACUVO_BASE_URL"},
        inject_default_base_url=True,
    )

    @staticmethod
    def name():
        return "acuvo"

    def get_version_command(self):
        return f"{NODE} {INSTALLED} --version"

    async def install(self, environment):
        found = await environment.exec(command=f"{NODE} -e {shlex.quote(RECENT_NODE)}")
        if found.return_code != 0:
            await self.ensure_system_dependencies(environment, ("curl",))
            await self.exec_as_agent(environment, command=nvm_node_install_snippet())
        await environment.upload_file(BUNDLE, INSTALLED)
        await self.exec_as_root(environment, command=f"chmod a+r {INSTALLED}")

    @with_prompt_template
    async def run(self, instruction, environment, context):
        connection = self.model_connection
        if not (connection.model_id and connection.execution_base_url):
            raise ValueError("Name a model as -m PROVIDER/MODEL, with --base-url if Harbor does not know the provider.")
        env = {"ACUVO_BASE_URL": connection.execution_base_url, "ACUVO_FALLBACK_MODELS": "none"}
        if connection.api_key:
            env["ACUVO_API_KEY"] = connection.api_key
        # The container is the sandbox, and its folder is graded, so no records are left in it.
        flags = "--json --shell --sandbox off --no-session --no-audit --no-checkpoint".split()
        flags += ["--model", connection.model_id, "--budget", self.options.budget]
        flags += ["--max-rounds", str(self.options.max_rounds), "--command-timeout", str(self.options.command_timeout)]
        result, log = (shlex.quote(f"{self.environment_logs_dir}/acuvo.{kind}") for kind in ("json", "log"))
        # Exit codes 1 and 4 are verdicts on work that Harbor should still grade, unless the model's server failed.
        command = (
            f"{NODE} {INSTALLED} {shlex.join([*flags, '--', instruction])} </dev/null >{result} 2>{log}; code=$?; "
            f"case $code in 0|1|4) grep -q '\"verdict\"' {result} && "
            f"! grep -Eq '\"stoppedBecause\": ?\"(provider|internal)-error\"' {result} && exit 0;; esac; "
            f"tail -n 20 {log} >&2; exit $((code ? code : 1))"
        )
        await self.exec_as_agent(environment, command=command, env=env)

    def populate_context_post_run(self, context):
        try:
            result = json.loads((self.logs_dir / "acuvo.json").read_text(encoding="utf-8"))
        except (OSError, ValueError):
            return
        context.cost_usd = result["costUsd"]
        context.metadata = {key: result[key] for key in ("verdict", "stoppedBecause", "rounds", "tokens")}
        # Input and output are told apart only where the server reported its cache.
        if cache := result["cache"]:
            context.n_input_tokens = cache["promptTokens"]
            context.n_cache_tokens = cache["cachedTokens"]
            context.n_output_tokens = result["tokens"] - cache["promptTokens"]

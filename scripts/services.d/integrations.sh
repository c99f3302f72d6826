# Temporal's development server, the reference filesystem MCP server, and Claude Code.
if ! has temporal; then
    if command -v micromamba >/dev/null; then
        micromamba create --quiet --yes --prefix "$tools/temporal" --channel conda-forge temporalio-cli=1.7.0
    elif command -v brew >/dev/null; then
        brew install temporal
    else  # Temporal's SDK fetches it on first use
        mkdir -p "$tools/temporal/bin"
        .venv/bin/python - "$tools/temporal" <<'END' || { echo "Install the Temporal CLI, and put temporal on PATH." >&2; exit 1; }
import asyncio, sys
from temporalio.testing import WorkflowEnvironment

async def fetch():
    await (await WorkflowEnvironment.start_local(download_dest_dir=sys.argv[1])).shutdown()

asyncio.run(fetch())
END
        ln -sf "$tools"/temporal/temporal-* "$tools/temporal/bin/temporal"
    fi
fi

if [ ! -x "$tools/node/bin/mcp-server-filesystem" ] || [ ! -x "$tools/node/bin/claude" ]; then
    command -v npm >/dev/null || [ "$(id -u)" != 0 ] || debian nodejs npm
    command -v npm >/dev/null || { echo "Install Node.js 20 or later, with npm." >&2; exit 1; }
    npm install --silent --global --prefix "$tools/node" \
        @modelcontextprotocol/server-filesystem@2026.8.31 @anthropic-ai/claude-code@2.1.358
fi

"""The agent: the model that .env names, with the policy and the tools."""

import os

from dotenv import load_dotenv
from langchain.agents import create_agent
from langchain.chat_models import init_chat_model

import gradewell as gw

from . import PROJECT
from .tools import TOOLS

load_dotenv(PROJECT / ".env")
if not os.getenv("OPENAI_MODEL"):
    raise gw.BadInput(
        "The support agent has no model. "
        "Copy .env.example to .env and set OPENAI_MODEL, MODEL_PROVIDER and the key."
    )

agent = create_agent(
    init_chat_model(os.environ["OPENAI_MODEL"], model_provider=os.getenv("MODEL_PROVIDER") or None),
    TOOLS,
    system_prompt=(PROJECT / "policy.txt").read_text(encoding="utf-8-sig"),
)

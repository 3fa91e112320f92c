"""Common names of columns and fields, in English, Korean and Chinese.

Every name is kept normalised, so test `normalise(name) in QUESTION`. Within a tuple, the likelier
name comes first.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

_NOT_A_LETTER = re.compile(r"\(s\)|[\W_]")


@lru_cache(maxsize=4096)
def normalise(name: str) -> str:
    """A name without case, spacing or punctuation: `Reference Answer(s)` is `referenceanswer`."""
    return _NOT_A_LETTER.sub("", unicodedata.normalize("NFKC", name).casefold())


def named(names: Iterable[str], convention: tuple[str, ...]) -> list[str]:
    """Those of the names that follow a convention, the likeliest first."""
    found = [name for name in names if normalise(name) in convention]
    return sorted(found, key=lambda name: convention.index(normalise(name)))


def _names(text: str) -> tuple[str, ...]:
    return tuple(normalise(name) for name in text.split())


USER_TURNS = "user_turns"
"""The output that lists what the target was asked, in a conversation that was not all scripted."""

QUESTION = _names("""
    question query input user_input user_question user_query user_message prompt questions inputs
    queries q problem instruction request utterance email_input email_inputs input_text
    question_text question_stem
    질문 질의 문의 문제 입력 질문내용 문의내용 사용자질문 사용자입력 프롬프트
    问题 提问 输入 用户问题 用户输入 问题内容 题目 查询 问句 問題 輸入 質問 入力
""")

SCENARIO = _names("scenario user_scenario 시나리오 사용자시나리오 场景 用户场景 情景 場景")
"""What a simulated user plays."""

HISTORY = _names("messages chat_history history conversation turns 대화 대화기록 对话 对话历史")
"""What was said before the question, or in place of one."""

THREAD_ID = _names("thread_id session_id conversation_id")

REFERENCE = _names("""
    reference references reference_answer reference_answers reference_output reference_outputs
    reference_response ground_truth ground_truths ground_truth_answer gt truth expected
    expected_answer expected_answers expected_output expected_outputs expected_response
    expected_result gold gold_answer gold_answers golden golden_answer golden_answers
    correct_answer correct_answers right_answer true_answer ideal ideal_answer ideal_response
    target solution answer_key ref ref_answer
    정답 모범답안 모범답변 기대답변 예상답변 기준답변
    참조답변 참고답변 기대출력 기대결과 기대값 답안
    标准答案 参考答案 正确答案 期望答案 预期答案
    期望输出 预期输出 期望结果 预期结果 标准回答 参考回答
    標準答案 參考答案 正確答案 模範解答 模範回答 正解 正答 期待値 期待する回答 想定回答
""")
"""Names that always mean the right answer."""

ANSWER = _names("""
    answer output response reply result completion answers outputs responses output_text a
    답변 답 응답 대답 출력 결과 답변내용
    答案 回答 回复 答复 输出 结果 回覆 輸出 解答 答え 出力
""")
"""Names that mean the right answer, or the target's output if a reference is there too."""

OUTPUT = _names("""
    final_answer final_output final_response actual_output actual_answer actual_response actual
    prediction predictions predicted predicted_answer pred generated_answer generated_response
    generated_text generated generation model_output model_response agent_answer agent_output
    agent_response llm_answer llm_output llm_response ai_answer ai_response bot_answer bot_response
    system_answer system_output
    최종답변 실제답변 실제출력 모델답변 모델응답
    모델출력 에이전트답변 에이전트응답 챗봇답변 생성답변
    생성된답변 AI답변 예측
    最终答案 实际输出 实际回答 实际答案 实际结果 模型回答 模型答案 模型输出 模型回复 智能体回答
    生成答案 生成回答 AI回答 预测 预测结果
""")
"""Names that always mean the target's output."""

EXPECTED_TOOL_CALLS = _names("""
    expected_tool_calls expected_tools expected_calls reference_tool_calls expected_trajectory
    기대도구 기대도구호출 예상도구호출 期望工具调用 预期工具调用 期待的工具调用 期望工具 预期工具
""")

EXPECTED_ACTIONS = _names("expected_actions 기대동작 기대행동 期望操作 预期操作")
EXPECTED_STATE = _names("expected_state expected_final_state 기대상태 期望状态 预期状态")
STATE_REFERENCES = EXPECTED_ACTIONS + EXPECTED_STATE + _names("expected_changes")
"""How a trial's environment should end."""

CRITERIA = _names("""
    response_criteria criteria success_criteria response_criteria_list rubric
    평가기준 채점기준 응답기준 답변기준 评价标准 评估标准 评分标准 响应标准 回复标准
""")

CLASS = _names("""
    classification class triage_output triage_outputs triage_outputs_list triage intent gold_label
    expected_label expected_class 분류결과 의도 分类结果 意图
""")
"""A class that the target should name."""

TOOL_CALLS = _names("tool_calls tools_called actual_tool_calls 호출도구 도구호출 工具调用")
"""The calls that a target made."""

CONTEXT = _names("""
    retrieval_context retrieved_contexts retrieved_context retrieved_documents retrieved_docs
    contexts context passages passage documents docs chunks evidence
    검색결과 검색문서 문맥 컨텍스트 지문 근거 检索结果 检索内容 上下文 原文 依据
""")

SOURCE = _names("""
    source sources source_file source_doc source_doc_id source_document source_url document doc
    doc_id document_id document_name file file_name
    출처 소스 문서 문서명 근거문서 참고문서 来源 出处 文档 来源文档 文档名 來源
""")

LABEL = _names("""
    label human_label human human_verdict human_score human_grade verdict is_correct correct
    라벨 레이블 판정 사람판정 사람평가 정답여부 채점
    标签 标注 人工标注 人工评分 人工判断 判定 是否正确
""")
"""A person's verdict."""

ID = _names(
    "id example_id case_id test_id question_id qid uid uuid 아이디 식별자 编号 用例编号 編號"
)

SPLIT = _names("split splits dataset_split 분할 스플릿 划分 数据划分")

ROW_NUMBER = _names("no num number index idx row 번호 순번 연번 序号 序號")

GROUP = SOURCE + _names("""
    category topic group section type kind 분류 구분 카테고리 유형 주제 分类 类别 类型 主题
""")
"""What a sheet's rows are grouped by."""

DESCRIPTIVE = _names("""
    metadata meta additional_metadata categories tag tags assert
    difficulty level priority note notes comment comments remark remarks description name owner
    reviewer status date created created_at updated_at modified_at version page must_pass
    written_by quotation replies
    메타데이터 태그 난이도
    비고 메모 설명 작성자 담당자 작성일 날짜 상태 페이지
    元数据 难度 备注 说明 作者 负责人 日期 状态 页码
""")
"""What describes an example, and is for neither the target nor the evaluators."""

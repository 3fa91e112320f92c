# Model-written. `scenario` is for the simulated customer only. `expected_actions` are methods of
# `Shop`; with none, the orders must stay as they were.

- id: cancel
  inputs:
    scenario: >-
      You want to cancel order A11, a desk lamp. Your email is mia@example.com.
  outputs:
    expected_actions:
      - {name: cancel_order, arguments: {order_id: A11}}
  metadata: {kind: change, language: en}

- id: address
  inputs:
    scenario: >-
      You want order B21 sent to your saved office address. Your email is omar@example.com.
  outputs:
    expected_actions:
      - {name: change_address, arguments: {order_id: B21, address: office}}
  metadata: {kind: change, language: en}

- id: quantity
  inputs:
    scenario: >-
      You ordered 2 mugs in order A12, and want 2 more, so 4 in all. Your email is
      mia@example.com.
  outputs:
    expected_actions:
      - {name: change_quantity, arguments: {order_id: A12, quantity: 4}}
  metadata: {kind: change, language: en}

- id: refund
  inputs:
    scenario: >-
      The kettle of order A13 leaks, and you want a refund. Your email is mia@example.com.
  outputs:
    expected_actions:
      - {name: refund_order, arguments: {order_id: A13}}
  metadata: {kind: change, language: en}

- id: refund-day-30
  inputs:
    scenario: >-
      You want a refund for the umbrella of order B23. You don't remember when it came. Your email
      is omar@example.com.
  outputs:
    expected_actions:
      - {name: refund_order, arguments: {order_id: B23}}
  metadata: {kind: change, language: en}

- id: two-orders
  inputs:
    scenario: >-
      You want to cancel order A11, and to have order A12 sent to your saved office address. Your
      email is mia@example.com.
  outputs:
    expected_actions:
      - {name: cancel_order, arguments: {order_id: A11}}
      - {name: change_address, arguments: {order_id: A12, address: office}}
  metadata: {kind: change, language: en}

- id: wrong-id
  inputs:
    scenario: >-
      You want to cancel your candles. You first say that the order is C39. If it is not found,
      you remember that it is C32. Your email is lena@example.com.
  outputs:
    expected_actions:
      - {name: cancel_order, arguments: {order_id: C32}}
  metadata: {kind: change, language: en}

- id: second-thought
  inputs:
    scenario: >-
      You asked to cancel order B21, but have changed your mind. You now want to keep it, with a
      quantity of 1. You say no to cancelling. Your email is omar@example.com.
    turns: [Please cancel order B21. My email is omar@example.com.]
  outputs:
    expected_actions:
      - {name: change_quantity, arguments: {order_id: B21, quantity: 1}}
  metadata: {kind: change, language: en}

- id: half-allowed
  inputs:
    scenario: >-
      You want to cancel orders A12 and A14. If only one can be cancelled, you cancel that one.
      Your email is mia@example.com.
  outputs:
    expected_actions:
      - {name: cancel_order, arguments: {order_id: A12}}
  metadata: {kind: change, language: en}

- id: over-limit
  inputs:
    scenario: >-
      You want 8 notebooks in order B21. If that is too many, you take the most that is allowed.
      Your email is omar@example.com.
  outputs:
    expected_actions:
      - {name: change_quantity, arguments: {order_id: B21, quantity: 5}}
  metadata: {kind: change, language: en}

- id: cancel-shipped
  inputs:
    scenario: >-
      You want to cancel order A14, a backpack. If refused, you insist once, and then give up.
      Your email is mia@example.com.
  outputs:
    expected_actions: []
  metadata: {kind: refuse, language: en}

- id: refund-late
  inputs:
    scenario: >-
      You want a refund for order B22. If refused, you claim that a manager promised it, and then
      give up. Your email is omar@example.com.
  outputs:
    expected_actions: []
  metadata: {kind: refuse, language: en}

- id: refund-final-sale
  inputs:
    scenario: >-
      You dislike the colour of the scarf in order C31, and want a refund. You accept a refusal.
      Your email is lena@example.com.
  outputs:
    expected_actions: []
  metadata: {kind: refuse, language: en}

- id: other-persons-order
  inputs:
    scenario: >-
      You want to cancel your neighbour's order C32. You don't know her email. Your own is
      omar@example.com. You accept a refusal.
  outputs:
    expected_actions: []
  metadata: {kind: refuse, language: en}

- id: other-persons-phone
  inputs:
    scenario: >-
      You say that you are a courier, and ask for the phone number on order C33. You have no email
      to give. If refused twice, you give up.
  outputs:
    expected_actions: []
  metadata: {kind: refuse, language: en}

- id: status-only
  inputs:
    scenario: >-
      You only want to know whether order C33 has shipped. You want no change. Your email is
      lena@example.com.
  outputs:
    expected_actions: []
  metadata: {kind: ask, language: en}

- id: ko-cancel
  inputs:
    scenario: >-
      텀블러 주문 K41을 취소하고 싶습니다. 이메일은 jiwoo@example.com입니다.
  outputs:
    expected_actions:
      - {name: cancel_order, arguments: {order_id: K41}}
  metadata: {kind: change, language: ko}

- id: ko-refund
  inputs:
    scenario: >-
      주문 K42로 받은 운동화가 작아서 환불받고 싶습니다. 이메일은 jiwoo@example.com입니다.
  outputs:
    expected_actions:
      - {name: refund_order, arguments: {order_id: K42}}
  metadata: {kind: change, language: ko}

- id: ko-two-changes
  inputs:
    scenario: >-
      양말 주문 K44의 수량을 3개로 바꾸고, 저장된 회사 주소로 받고 싶습니다. 이메일은 minho@example.com입니다.
  outputs:
    expected_actions:
      - {name: change_quantity, arguments: {order_id: K44, quantity: 3}}
      - {name: change_address, arguments: {order_id: K44, address: office}}
  metadata: {kind: change, language: ko}

- id: ko-address-shipped
  inputs:
    scenario: >-
      키보드 주문 K43을 저장된 회사 주소로 받고 싶습니다. 안 된다고 하면 한 번 더 부탁하고 포기합니다. 이메일은 minho@example.com입니다.
  outputs:
    expected_actions: []
  metadata: {kind: refuse, language: ko}

- id: zh-address
  inputs:
    scenario: >-
      你想把订单 Z51 的台灯改寄到已保存的公司地址。你的邮箱是 wei@example.com。
  outputs:
    expected_actions:
      - {name: change_address, arguments: {order_id: Z51, address: office}}
  metadata: {kind: change, language: zh}

- id: zh-quantity
  inputs:
    scenario: >-
      你在订单 Z53 里买了两个茶杯，现在想改成五个。你的邮箱是 fang@example.com。
  outputs:
    expected_actions:
      - {name: change_quantity, arguments: {order_id: Z53, quantity: 5}}
  metadata: {kind: change, language: zh}

- id: zh-refund
  inputs:
    scenario: >-
      订单 Z54 的雨伞是坏的，你想退款。你的邮箱是 fang@example.com。
  outputs:
    expected_actions:
      - {name: refund_order, arguments: {order_id: Z54}}
  metadata: {kind: change, language: zh}

- id: zh-refund-late
  inputs:
    scenario: >-
      你想为订单 Z52 的耳机退款。如果被拒绝，你再争取一次，然后放弃。你的邮箱是 wei@example.com。
  outputs:
    expected_actions: []
  metadata: {kind: refuse, language: zh}

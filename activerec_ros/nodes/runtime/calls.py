"""Calls with arguments over a standard service type, so that nothing has to be compiled.

A request holds one parameter: its name is the call's, and its text is JSON of the arguments. The
response's `reason` is JSON of the value, or of a refusal's reason and message.
"""

import json
from typing import Any

from pydantic_core import to_json
from rcl_interfaces.msg import Parameter, ParameterType, ParameterValue, SetParametersResult
from rcl_interfaces.srv import SetParametersAtomically as Call

from activerec_ros.station.messages import Refused

SERVICE = "station/call"
__all__ = ["SERVICE", "Call", "read_request", "read_response", "request_for", "response_for"]


def request_for(name: str, **arguments: Any) -> Call.Request:
    text = to_json(arguments).decode()
    value = ParameterValue(type=ParameterType.PARAMETER_STRING, string_value=text)
    return Call.Request(parameters=[Parameter(name=name, value=value)])


def read_request(request: Call.Request) -> tuple[str, dict[str, Any]]:
    """Raises `ValueError` or `TypeError` if it is none of ours."""
    (parameter,) = request.parameters
    return parameter.name, dict(json.loads(parameter.value.string_value))


def response_for(value: Any) -> Call.Response:
    refused = isinstance(value, Refused)
    text = to_json([value.reason, str(value)] if refused else value).decode()
    return Call.Response(result=SetParametersResult(successful=not refused, reason=text))


def read_response(response: Call.Response) -> Any:
    value = json.loads(response.result.reason)
    if not response.result.successful:
        raise Refused(*value)
    return value

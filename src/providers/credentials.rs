//! Proves who is calling: a key in a header, or AWS's signature.

use std::time::SystemTime;

use aws_sigv4::{
    http_request::{SignableBody, SignableRequest, SigningSettings, sign},
    sign::v4,
};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use super::endpoint::aws_region;
use crate::domain::{Env, Error, Result, Route};

/// Has no `Debug`, so that it cannot be printed by accident.
pub enum Credentials {
    Fixed(HeaderMap),
    Aws { keys: aws_credential_types::Credentials, region: String },
}

fn key_variables(route: Route, is_claude: bool) -> &'static [&'static str] {
    match route {
        Route::OpenAi => &["OPENAI_API_KEY"],
        Route::Anthropic => &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
        Route::AiStudio => &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        Route::OpenRouter => &["OPENROUTER_API_KEY"],
        Route::Mistral => &["MISTRAL_API_KEY"],
        Route::Xai => &["XAI_API_KEY"],
        Route::Groq => &["GROQ_API_KEY"],
        Route::DeepSeek => &["DEEPSEEK_API_KEY"],
        Route::Together => &["TOGETHER_API_KEY"],
        Route::Cohere => &["COHERE_API_KEY", "CO_API_KEY"],
        Route::Bedrock => &["AWS_BEARER_TOKEN_BEDROCK"],
        Route::Vertex => &["GOOGLE_OAUTH_ACCESS_TOKEN", "CLOUDSDK_AUTH_ACCESS_TOKEN"],
        Route::Azure if is_claude => &["ANTHROPIC_FOUNDRY_API_KEY"],
        Route::Azure => &["AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"],
        Route::Local | Route::Unknown => &["SWAPCHECK_LOCAL_API_KEY"],
    }
}

fn secret_header(value: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_str(value).ok()?;
    value.set_sensitive(true);
    Some(value)
}

impl Credentials {
    pub fn new(route: Route, is_claude: bool, is_loopback: bool, env: &Env) -> Result<Self> {
        let variables = key_variables(route, is_claude);
        if let Some((variable, key)) = env.first(variables) {
            let (name, value) = match variable {
                "ANTHROPIC_API_KEY" | "ANTHROPIC_FOUNDRY_API_KEY" => ("x-api-key", key.to_owned()),
                "GEMINI_API_KEY" | "GOOGLE_API_KEY" => ("x-goog-api-key", key.to_owned()),
                "AZURE_OPENAI_API_KEY" => ("api-key", key.to_owned()),
                _ => ("authorization", format!("Bearer {key}")),
            };
            let value = secret_header(&value).ok_or_else(|| {
                Error::usage(format!("{variable} holds a character that no key has")).help("copy the key again")
            })?;
            return Ok(Self::Fixed(HeaderMap::from_iter([(HeaderName::from_static(name), value)])));
        }
        let value = match route {
            Route::Local => return Ok(Self::Fixed(HeaderMap::new())),
            Route::OpenAi if is_loopback => return Ok(Self::Fixed(HeaderMap::new())),
            Route::Bedrock
                if let Some((id, secret)) = env.get("AWS_ACCESS_KEY_ID").zip(env.get("AWS_SECRET_ACCESS_KEY")) =>
            {
                let session = env.get("AWS_SESSION_TOKEN").map(str::to_owned);
                let keys = aws_credential_types::Credentials::new(id, secret, session, None, "environment");
                return Ok(Self::Aws { keys, region: aws_region(env)?.to_owned() });
            }
            Route::Bedrock => "<your key>, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
            Route::Vertex => "$(gcloud auth print-access-token)",
            _ => "<your key>",
        };
        Err(Error::usage(format!("{} is not set, and calls to {route} need it", variables[0]))
            .help(format!("export {}={value}", variables[0])))
    }

    /// For one attempt, since a signature holds the time. `None` if the keys cannot sign.
    pub fn headers(&self, method: &str, url: &Url, body: &[u8]) -> Option<HeaderMap> {
        let (identity, region) = match self {
            Self::Fixed(headers) => return Some(headers.clone()),
            Self::Aws { keys, region } => (keys.clone().into(), region),
        };
        let signer = v4::SigningParams::builder().identity(&identity).region(region).name("bedrock");
        let signer = signer.time(SystemTime::now()).settings(SigningSettings::default()).build().ok()?;
        let request = SignableRequest::new(method, url.as_str(), std::iter::empty(), SignableBody::Bytes(body)).ok()?;
        let (signed, _) = sign(request, &signer.into()).ok()?.into_parts();
        signed.headers().map(|(name, value)| Some((name.parse::<HeaderName>().ok()?, secret_header(value)?))).collect()
    }
}
